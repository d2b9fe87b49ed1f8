//go:build unix

package tcp_test

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
)

// exhaustDescriptors takes all but a few of the process's descriptors, until
// the function that it returns is called.
func exhaustDescriptors(t *testing.T, spare int) (restore func()) {
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	lower := limit
	lower.Cur = 200
	check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &lower))
	var files []*os.File
	for {
		file, err := os.Open(os.DevNull)
		if errors.Is(err, syscall.EMFILE) {
			break
		}
		check(t, err)
		files = append(files, file)
	}
	for _, file := range files[:spare] {
		file.Close()
	}
	return func() {
		check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
		for _, file := range files[spare:] {
			file.Close()
		}
	}
}

// Not parallel: the limit is the whole process's. A new connection takes one
// descriptor here, and in the server one to accept it and two for its loop.
func TestRunningOutOfDescriptorsLosesNoConnection(t *testing.T) {
	f := start(t, setup{})
	old := f.dial()
	old.send(put("<delivery-mode>NONPERSISTENT</delivery-mode>", strings.Repeat("x", 8<<20))).expect("OK")
	for spare := 1; spare <= 3; spare++ {
		var fresh *client
		func() {
			defer exhaustDescriptors(t, spare)()
			fresh = f.dial().send(ping)
			if spare > 1 {
				fresh.expect("OK")
				fresh.send(ping)
				return
			}
			if r := old.send(get).expect("OK"); len(r.Body) != 8<<20 {
				t.Errorf("%d bytes came", len(r.Body))
			}
		}()
		fresh.expect("OK")
	}
}
