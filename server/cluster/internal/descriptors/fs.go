package descriptors

import "github.com/wompmq/womp/store/vfs"

// FS returns a file system that may use the reserve. Closing a file or a directory refills the reserve.
func (r *Reserve) FS(inner vfs.FS) vfs.FS { return fileSystem{inner, r} }

type fileSystem struct {
	inner   vfs.FS
	reserve *Reserve
}

func (f fileSystem) Lock(path string) (vfs.Dir, error)    { return f.openDir(f.inner.Lock, path) }
func (f fileSystem) Inspect(path string) (vfs.Dir, error) { return f.openDir(f.inner.Inspect, path) }

func (f fileSystem) openDir(call func(string) (vfs.Dir, error), path string) (vfs.Dir, error) {
	d, err := open(f.reserve, func() (vfs.Dir, error) { return call(path) })
	if err != nil {
		return nil, err
	}
	return directory{d, f.reserve}, nil
}

type directory struct {
	vfs.Dir
	reserve *Reserve
}

func (d directory) List() ([]string, error)              { return open(d.reserve, d.Dir.List) }
func (d directory) Open(name string) (vfs.File, error)   { return d.openFile(d.Dir.Open, name) }
func (d directory) Create(name string) (vfs.File, error) { return d.openFile(d.Dir.Create, name) }

func (d directory) openFile(call func(string) (vfs.File, error), name string) (vfs.File, error) {
	f, err := open(d.reserve, func() (vfs.File, error) { return call(name) })
	if err != nil {
		return nil, err
	}
	return file{f, d.reserve}, nil
}

func (d directory) Close() error {
	defer d.reserve.Refill()
	return d.Dir.Close()
}

type file struct {
	vfs.File
	reserve *Reserve
}

func (f file) Close() error {
	defer f.reserve.Refill()
	return f.File.Close()
}
