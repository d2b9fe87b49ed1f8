package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

var errNotInstalled = errors.New("not installed")

// A broker is a peer's processes, in a directory of their own.
type broker struct {
	*peer
	dir       string
	commands  []*exec.Cmd
	running   []*exec.Cmd
	addresses []string // the client addresses, one of which accepts connections
	serving   string

	reserved []net.Listener // hold the chosen ports until all are chosen, so that the ports differ
	err      error          // the first error during configuration
}

func (p *peer) prepare(womp, parent string) (*broker, error) {
	program, err := exec.LookPath(cmp.Or(p.program, womp))
	if err != nil && p.program != "" {
		return nil, fmt.Errorf("%s is %w", p.program, errNotInstalled)
	}
	if err == nil {
		program, err = filepath.Abs(program)
	}
	b := &broker{peer: p, dir: filepath.Join(parent, p.name)}
	if err := cmp.Or(err, os.Mkdir(b.dir, 0o700)); err != nil {
		return nil, err
	}
	p.configure(b, program)
	for _, l := range b.reserved {
		l.Close()
	}
	return b, b.err
}

func (b *broker) freeAddress() string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.err = cmp.Or(b.err, err)
		return ""
	}
	b.reserved = append(b.reserved, l)
	return l.Addr().String()
}

// listen returns an address for clients.
func (b *broker) listen() string {
	b.addresses = append(b.addresses, b.freeAddress())
	return b.addresses[len(b.addresses)-1]
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

func (b *broker) file(name, content string) (path string) {
	path = filepath.Join(b.dir, name)
	b.err = cmp.Or(b.err, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (b *broker) add(environment []string, program string, args ...string) {
	command := exec.Command(program, args...)
	command.Env = append(os.Environ(), environment...)
	b.commands = append(b.commands, command)
}

// start returns when the broker takes connections.
func (b *broker) start(ctx context.Context) error {
	log, err := os.Create(filepath.Join(b.dir, "output.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	for _, planned := range b.commands {
		command := exec.Command(planned.Path, planned.Args[1:]...)
		command.Env, command.Dir, command.Stdout, command.Stderr = planned.Env, b.dir, log, log
		if err := command.Start(); err != nil {
			return err
		}
		b.running = append(b.running, command)
	}
	for began, try := time.Now(), 0; ctx.Err() == nil; try++ {
		b.serving = b.addresses[try%len(b.addresses)]
		l, err := b.open(workload{durable: true}, "probe", false)
		if err == nil {
			return l.Close()
		}
		if time.Since(began) > 2*time.Minute {
			output, _ := os.ReadFile(log.Name())
			return fmt.Errorf("it did not start: %w\n%s", err, output)
		}
		time.Sleep(time.Millisecond + time.Since(began)/50)
	}
	return ctx.Err()
}

// kill ends the broker's processes with SIGKILL.
func (b *broker) kill() {
	for _, command := range b.running {
		_ = command.Process.Kill() // it may have ended already
		_ = command.Wait()
	}
	b.running = nil
}

func (b *broker) open(w workload, destination string, consumer bool) (client, error) {
	conn, err := dial(b.serving)
	if err != nil {
		return nil, err
	}
	l, err := b.driver(conn, w, destination, consumer)
	if err == nil {
		err = conn.Flush()
	}
	if err != nil {
		conn.Close()
	}
	return l, err
}
