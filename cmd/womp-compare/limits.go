package main

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/wompmq/womp/store/vfs"
)

// writeLimits measures what no broker on this machine can exceed.
func writeLimits(out io.Writer, dir string) error {
	writeHead(out, "The machine", "Per second")
	for _, messages := range []int{1, 256} {
		rate, err := syncRate(dir, messages*300)
		if err != nil {
			return err
		}
		writeRow(out, fmt.Sprintf("Writes and syncs of %s bytes, over written space", thousands(float64(messages*300))), thousands(rate))
	}
	for _, size := range []int{bodyBytes, 64_000} {
		rate, err := echoRate(size)
		if err != nil {
			return err
		}
		writeRow(out, fmt.Sprintf("Loopback round trips of %s bytes", thousands(float64(size))), thousands(rate))
	}
	return nil
}

func perSecond(work func(n int) error) (float64, error) {
	began, n := time.Now(), 0
	for ; time.Since(began) < time.Second; n++ {
		if err := work(n); err != nil {
			return 0, err
		}
	}
	return float64(n) / time.Since(began).Seconds(), nil
}

func syncRate(path string, size int) (float64, error) {
	const fileBytes = 16 << 20
	dir, err := vfs.OS{}.Lock(path)
	if err != nil {
		return 0, err
	}
	defer dir.Close()
	file, err := dir.Create("limits")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if err := cmp.Or(file.Resize(fileBytes), file.Sync()); err != nil {
		return 0, err
	}
	data := make([]byte, size)
	return perSecond(func(n int) error {
		_, err := file.WriteAt(data, int64(n%(fileBytes/size)*size))
		return cmp.Or(err, file.Sync())
	})
}

func echoRate(size int) (float64, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer l.Close()
	go func() {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for data := make([]byte, size); err == nil; {
			if _, err = io.ReadFull(conn, data); err == nil {
				_, err = conn.Write(data)
			}
		}
	}()
	conn, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	data := make([]byte, size)
	return perSecond(func(int) error {
		if _, err := conn.Write(data); err != nil {
			return err
		}
		_, err := io.ReadFull(conn, data)
		return err
	})
}
