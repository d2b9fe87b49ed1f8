package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/server/servertest"
)

// programs are the names under which TestMain puts this binary on the PATH.
var programs = map[string]func(){"womp": main}

func TestMain(m *testing.M) { testscript.Main(m, programs) }

// TestScripts runs testdata/script, with these commands of its own:
//
//	broker               starts one, with the script's config.xml and rules/, as WOMP_SERVER
//	prepare XID BODY     prepares an XA transaction that sends the body to the queue out
//	status N ARGS…       runs womp, and wants that exit status
//	until PATTERN ARGS…  runs womp until its stdout matches
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			env.Values["T"] = env.T()
			env.Setenv("WOMP_SERVER", "no server was started")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"broker":  scriptBroker,
			"prepare": scriptPrepare,
			"status":  scriptStatus,
			"until":   scriptUntil,
		},
	})
}

func scriptBroker(ts *testscript.TestScript, _ bool, _ []string) {
	config, _ := os.ReadFile(ts.MkAbs("config.xml"))
	srv := servertest.Start(ts.Value("T").(testing.TB), servertest.Options{Config: string(config), Rules: ts.MkAbs("rules")})
	ts.Setenv("WOMP_SERVER", srv.Addr())
}

func scriptPrepare(ts *testscript.TestScript, _ bool, args []string) {
	ctx := ts.Value("T").(testing.TB).Context()
	conn, err := client.Dial(ctx, ts.Getenv("WOMP_SERVER"), nil)
	ts.Check(err)
	defer conn.Close()
	tx := conn.Begin()
	ts.Check(tx.Put("out", client.Message{Body: args[1]}))
	_, err = tx.Prepare(ctx, args[0])
	ts.Check(err)
}

func scriptStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	var exit *exec.ExitError
	if err := ts.Exec("womp", args[1:]...); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("the exit status is %d", got)
	}
}

func scriptUntil(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[0])
	testwait.UntilState(ts.Value("T").(testing.TB), "output that matches "+args[0], func() (bool, any) {
		ts.Check(ts.Exec("womp", args[1:]...))
		output := ts.ReadFile("stdout")
		return pattern.MatchString(output), output
	})
}
