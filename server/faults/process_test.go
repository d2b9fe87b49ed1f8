//go:build unix

package faults

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/store/vfs"
)

// TestMain lets a test run this binary as a server, which lives until its input ends.
func TestMain(m *testing.M) {
	data := os.Getenv("FAULTS_DATA")
	if data == "" {
		os.Exit(m.Run())
	}
	if n, _ := strconv.Atoi(os.Getenv("FAULTS_DESCRIPTORS")); n > 0 {
		var limit syscall.Rlimit
		_, _ = fmt.Sscan(fmt.Sprint(n, n), &limit.Cur, &limit.Max) // the fields' type differs between systems
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
			panic(err)
		}
	}
	disk := &killingDisk{}
	fatal, _ := strconv.ParseInt(os.Getenv("FAULTS_FATAL_CALL"), 10, 64)
	disk.calls.Store(-fatal)
	o := options(disk, data)
	var readings atomic.Int64
	if n, _ := strconv.ParseInt(os.Getenv("FAULTS_FATAL_STEP"), 10, 64); n > 0 {
		o.Clock = func() time.Time { // the clock is read under the broker's lock
			if readings.Add(1) == n {
				panic("the test asked for this")
			}
			return time.Now()
		}
	}
	b, err := tryStart(o)
	if err != nil {
		panic(err)
	}
	disk.calls.Store(0)
	fmt.Println(b.address)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// killingDisk is the real disk, made to look small. It kills its process when its count of calls reaches zero.
type killingDisk struct {
	vfs.OS
	calls atomic.Int64
}

type killingDir struct {
	vfs.Dir
	disk *killingDisk
}

type killingFile struct {
	vfs.File
	disk *killingDisk
}

func (d *killingDisk) call() {
	if d.calls.Add(1) == 0 {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}

func (d *killingDisk) Lock(path string) (vfs.Dir, error) {
	dir, err := d.OS.Lock(path)
	return killingDir{dir, d}, err
}

func (d killingDir) Space() (free, total int64, err error) {
	free, _, err = d.Dir.Space()
	return free, smallDiskBytes, err
}

func (d killingDir) Open(name string) (vfs.File, error) {
	file, err := d.Dir.Open(name)
	if err != nil {
		return nil, err
	}
	return killingFile{file, d.disk}, nil
}

func (d killingDir) Remove(name string) error { d.disk.call(); return d.Dir.Remove(name) }
func (d killingDir) Sync() error              { d.disk.call(); return d.Dir.Sync() }
func (f killingFile) Sync() error             { f.disk.call(); return f.File.Sync() }

func (f killingFile) WriteAt(p []byte, offset int64) (int, error) {
	f.disk.call()
	return f.File.WriteAt(p, offset)
}

// spawn starts a server. Its address is empty if it was killed before it listened.
func spawn(t *testing.T, data string, variables ...string) (address string, kill func()) {
	t.Helper()
	process := exec.Command(os.Args[0])
	process.Env, process.Stderr = append(append(os.Environ(), "FAULTS_DATA="+data), variables...), t.Output()
	_, err := process.StdinPipe()
	must(t, err)
	output, err := process.StdoutPipe()
	must(t, err)
	must(t, process.Start())
	kill = func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	}
	t.Cleanup(kill)
	line, _ := bufio.NewReader(output).ReadString('\n')
	if line == "" {
		if err := process.Wait(); !strings.Contains(fmt.Sprint(err), "killed") {
			t.Fatalf("the server did not start: %v", err)
		}
	}
	return strings.TrimSpace(line), kill
}

func TestKillsUnderLoadAndAtEachStepOfRecovery(t *testing.T) {
	t.Parallel()
	data, model := t.TempDir(), newOracle()
	address, kill := spawn(t, data)
	model.actor(t, address, "first").keepOld()
	for round := range scale[int64](2, 60) {
		tr := startTraffic(t, model, address)
		tr.await(t, 10+7*(round%5))
		kill()
		tr.running.Wait()
		call := 0
		for address = ""; address == ""; {
			call++
			address, kill = spawn(t, data, fmt.Sprint("FAULTS_FATAL_CALL=", call))
		}
		if call < 5 {
			t.Fatalf("recovery was killed only %d times", call-1)
		}
		must(t, model.auditAt(address))
	}
}

func TestAPanicUnderTheBrokersLockEndsTheProcessAndLosesNothing(t *testing.T) {
	t.Parallel()
	data, model := t.TempDir(), newOracle()
	address, kill := spawn(t, data, "FAULTS_FATAL_STEP=500")
	startTraffic(t, model, address).running.Wait()
	testwait.Until(t, "the process to end", func() bool {
		dir, err := vfs.OS{}.Inspect(data) // the directory is locked until the process ends
		return err == nil && dir.Close() == nil
	})
	kill()
	address, _ = spawn(t, data)
	must(t, model.auditAt(address))
}

func TestWhenDescriptorsAreScarceAConnectionTakesOnlyOne(t *testing.T) {
	const descriptors = 600
	address, _ := spawn(t, t.TempDir(), fmt.Sprint("FAULTS_DESCRIPTORS=", descriptors), "GOMAXPROCS=2")
	for range descriptors * 6 / 10 {
		dial(t, address).ok(t, request(protocol.Ping, ""))
	}
	must(t, newOracle().actor(t, address, "last").round(100*kib))
}

func exists(data string, segment int) bool {
	_, err := os.Stat(fmt.Sprintf("%s/%010d.segment", data, segment))
	return err == nil
}

func TestWithNoDescriptorsLeftClientsAreServedAndNewOnesWait(t *testing.T) {
	t.Parallel()
	const descriptors, openSegments = 320, 256
	data, model := t.TempDir(), newOracle()
	address, kill := spawn(t, data, fmt.Sprint("FAULTS_DESCRIPTORS=", descriptors))
	a := model.actor(t, address, "first")
	a.keepOld()
	// Of a backlog this long, the newer segments are opened for each read.
	deep, browse := dial(t, address), request(protocol.Browse, "deep")
	filler := put("deep", newBody(smallSegmentBytes))
	for !exists(data, openSegments+8) {
		if id := deep.ok(t, filler).MessageID; !exists(data, openSegments+5) {
			browse.MessageID = id
		}
	}
	var others []*rawClient
	for range descriptors {
		others = append(others, dial(t, address))
	}
	late := dial(t, address)
	must(t, late.send(request(protocol.Ping, "")))
	for range 10 {
		must(t, a.round(smallSegmentBytes/8))
	}
	must(t, deep.send(browse))
	must(t, a.produce(8, smallSegmentBytes/4, in))
	queues, err := a.contents()
	must(t, err)
	must(t, model.audit(queues))

	for _, w := range others {
		w.Close()
	}
	_, err = late.reply()
	must(t, err)
	if page, err := deep.reply(); err != nil || len(page.Messages) != 1 {
		t.Fatalf("the read that needed a descriptor failed: %v", err)
	}
	must(t, a.round(100))
	kill()
	address, _ = spawn(t, data)
	must(t, model.auditAt(address))
}
