package main

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/daemon"
)

const defaultConfigFile = "config.xml"

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:      "serve",
		Usage:     "run the broker",
		UsageText: "womp serve [FLAGS]",
		Description: `Recovers the data directory, and then listens. SIGINT and SIGTERM stop it cleanly,
and SIGHUP reloads config.xml. A flag overrides its variable, and that overrides the file.

Examples:
   womp serve
   womp serve --data /var/lib/womp --rules /etc/womp/rules --config /etc/womp/config.xml
   womp serve --listen 0.0.0.0:9667 --allow-anonymous --stomp off
   womp serve --node a --peers a=10.0.0.1:9677,b=10.0.0.2:9677,c=10.0.0.3:9677 --cluster-key cluster.key`,
		Flags:  append(settingFlags(), configFlag()),
		Action: serve,
	}
}

func configFlag() cli.Flag {
	return &cli.StringFlag{Name: "config", EnvVars: variableOf("config"), DefaultText: "./config.xml if it exists", Usage: "read settings from `FILE`"}
}

// settingFlags are the flags that config.xml has an element for.
func settingFlags() []cli.Flag {
	text := func(name, fallback, usage string) cli.Flag {
		return &cli.StringFlag{Name: name, EnvVars: variableOf(name), DefaultText: fallback, Usage: usage}
	}
	flag := func(name, usage string) cli.Flag {
		return &cli.BoolFlag{Name: name, EnvVars: variableOf(name), Usage: usage}
	}
	defaults := config.Default()
	return []cli.Flag{
		text("listen", defaults.Listen, "serve WOMP on `HOST:PORT`"),
		text("http", defaults.HTTP, "serve REST, the console and metrics on `HOST:PORT`, or off"),
		text("stomp", defaults.STOMP, "serve STOMP on `HOST:PORT`, or off"),
		text("openwire", defaults.OpenWire, "serve OpenWire, for ActiveMQ's clients, on `HOST:PORT`, or off"),
		text("data", defaults.Data, "keep messages in `DIR`"),
		text("rules", defaults.Rules, "find XSLT rules in `DIR`"),
		text("memory", "64MiB", "hold up to `SIZE` of bodies in memory; the rest wait on disk"),
		text("max-store", "none", "refuse sends once `SIZE` of messages are waiting"),
		flag("allow-anonymous", "listen beyond loopback even though there are no users"),
		text("node", "none", "be the node `NAME` of a replicated cluster"),
		text("peers", "none", "replicate among `NAME=HOST:PORT,...`, this node included"),
		text("advertise", "that of --listen", "have followers send clients to `HOST:PORT` while this node leads"),
		text("cluster-key", "none", "encrypt and authenticate replication with the secret in `FILE`"),
		flag("allow-plain-cluster", "replicate beyond loopback even though there is no --cluster-key"),
		text("election-timeout", defaults.Cluster.ElectionTimeout.String(), "give up a leader that is silent for `DURATION`"),
	}
}

func variableOf(flag string) []string {
	return []string{"WOMP_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))}
}

// settings reads config.xml, and overrides it with the environment variables and the
// flags.
func settings(c *cli.Context) (*config.Config, error) {
	path, named := c.String("config"), true
	if path == "" {
		path, named = defaultConfigFile, false
	}
	cfg, err := config.Load(path)
	if errors.Is(err, fs.ErrNotExist) && !named {
		cfg, err = config.Default(), nil
	}
	if err != nil {
		return nil, err
	}
	for _, flag := range settingFlags() {
		if name := flag.Names()[0]; c.IsSet(name) {
			if err := cfg.SetFlag(name, c.String(name)); err != nil {
				return nil, usageErrorf(c, "--%s: %v", name, err)
			}
		}
	}
	return cfg, nil
}

func serve(c *cli.Context) error {
	if file := c.Args().First(); strings.HasSuffix(strings.ToLower(file), ".xml") {
		return usageErrorf(c, "serve takes no arguments; name a config.xml with --config, and if %q is ActiveMQ's, first %s", file, config.ConversionAdvice)
	}
	if c.Args().Present() {
		return usageErrorf(c, "serve takes no arguments, but got %q", c.Args().First())
	}
	cfg, err := settings(c)
	if err != nil {
		return err
	}
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	signal.Ignore(syscall.SIGPIPE) // the broker must keep running if the reader of its log exits
	paceCollector(cfg.MemoryBytes)
	ctx, stop := untilSignal(c.Context)
	defer stop()

	logger := slog.New(slog.NewTextHandler(os.Stderr, nil))
	d, err := start(ctx, server.Options{Config: cfg, Logger: logger, Progress: showProgress("recovering")})
	if d == nil {
		return err
	}
	go returnMemory(ctx, d.Budget().TakePeak, freeMemory)
	for {
		select {
		case <-hangups:
			reload(c, d, logger)
		case <-d.Failed():
			return d.Close()
		case <-ctx.Done():
			logger.Info("stopping")
			return d.Close()
		}
	}
}

// start returns no daemon and no error if ctx ends during a long recovery. The process
// may then exit, because a recovery is safe to interrupt at any point.
func start(ctx context.Context, o server.Options) (*daemon.Daemon, error) {
	var d *daemon.Daemon
	started := make(chan error, 1)
	go func() {
		var err error
		d, err = daemon.Start(o)
		started <- err
	}()
	select {
	case err := <-started:
		return d, err
	case <-ctx.Done():
	}
	select {
	case err := <-started: // the daemon may be listening already, and then it must be stopped cleanly
		return d, err
	case <-time.After(250 * time.Millisecond):
		o.Logger.Info("stopping before the recovery is done; the next start does it again")
		return nil, nil
	}
}

func reload(c *cli.Context, d *daemon.Daemon, logger *slog.Logger) {
	cfg, err := settings(c)
	if err == nil {
		err = d.Reload(cfg)
	}
	if err != nil {
		logger.Error("the old settings stay in force", "cause", err)
		return
	}
	logger.Info("settings reloaded")
}
