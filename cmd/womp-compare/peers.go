package main

import (
	"fmt"
	"slices"
	"strings"
)

// A peer is a broker in one configuration.
type peer struct {
	name      string
	sync      string // what a confirmation from this broker guarantees
	workloads string
	program   string // empty for WOMP
	driver    driver
	warmsUp   bool
	// configure gives b its processes and addresses.
	configure func(b *broker, program string)
}

func (p *peer) runs(w workload) bool { return slices.Contains(strings.Fields(p.workloads), w.name) }

const (
	persistentWorkloads    = "W1 W2 W5d"
	nonPersistentWorkloads = " W3 W4 W5"
)

var peers = []*peer{
	{name: "womp", sync: "synced", workloads: persistentWorkloads + nonPersistentWorkloads + " backlog", driver: wompDriver, configure: configureWOMP("--listen")},
	{name: "womp-16MiB", sync: "synced", workloads: "backlog", driver: wompDriver, configure: configureWOMP("--listen", "--memory=16MiB")},
	{name: "womp-stomp", sync: "synced", workloads: persistentWorkloads + nonPersistentWorkloads, driver: stompDriver("persistent:false\n"), configure: configureWOMP("--stomp")},
	{name: "activemq", sync: "synced (KahaDB)", workloads: persistentWorkloads + nonPersistentWorkloads, program: "activemq", driver: stompDriver(""), warmsUp: true, configure: configureActiveMQ},
	{name: "rabbitmq", sync: "synced (classic queue)", workloads: persistentWorkloads + nonPersistentWorkloads, program: "/usr/lib/rabbitmq/bin/rabbitmq-server", driver: stompDriver(""), configure: configureRabbitMQ},
	{name: "beanstalkd", sync: "synced (-f0)", workloads: persistentWorkloads, program: "beanstalkd", driver: beanstalkdDriver, configure: configureBeanstalkd},
	{name: "jetstream-always", sync: "synced (sync_interval always)", workloads: persistentWorkloads, program: "nats-server", driver: natsDriver(1), configure: configureNATS(1, "sync_interval: always")},
	{name: "jetstream", sync: "not synced (its default)", workloads: persistentWorkloads + " backlog", program: "nats-server", driver: natsDriver(1), configure: configureNATS(1, "")},
	{name: "nats", sync: "no queue at all", workloads: nonPersistentWorkloads, program: "nats-server", driver: natsDriver(1), configure: configureNATS(1, "")},
	{name: "womp-3-nodes", sync: "synced on two nodes", workloads: "W1 W2", driver: wompDriver, configure: configureWOMPCluster},
	{name: "jetstream-3-nodes", sync: "in memory on two nodes (its default)", workloads: "W1 W2", program: "nats-server", driver: natsDriver(3), configure: configureNATS(3, "")},
}

func configureWOMP(listener string, flags ...string) func(*broker, string) {
	return func(b *broker, womp string) {
		b.add(nil, womp, slices.Concat([]string{"serve", "--data=data", "--listen=127.0.0.1:0", "--http=off", "--stomp=off", listener + "=" + b.listen()}, flags)...)
	}
}

func configureWOMPCluster(b *broker, womp string) {
	nodes := fmt.Sprintf("a=%s,b=%s,c=%s", b.freeAddress(), b.freeAddress(), b.freeAddress())
	for _, node := range []string{"a", "b", "c"} {
		b.add(nil, womp, "serve", "--data="+node, "--listen="+b.listen(), "--http=off", "--stomp=off", "--node="+node, "--peers="+nodes)
	}
}

func configureBeanstalkd(b *broker, program string) {
	b.add(nil, program, "-l", "127.0.0.1", "-p", portOf(b.listen()), "-b", ".", "-f0")
}

func configureNATS(nodes int, storeSettings string) func(*broker, string) {
	return func(b *broker, program string) {
		var members, routes []string
		for i := range nodes {
			members = append(members, b.freeAddress())
			routes = append(routes, `"nats://`+members[i]+`"`)
		}
		for i, member := range members {
			name := fmt.Sprint("node", i)
			text := fmt.Sprintf("server_name: %s\nlisten: %q\njetstream {\nstore_dir: %[1]q\n%[3]s\n}\n", name, b.listen(), storeSettings)
			if nodes > 1 {
				text += fmt.Sprintf("cluster {\nname: compared\nlisten: %q\nroutes: [%s]\n}\n", member, strings.Join(routes, ","))
			}
			b.add(nil, program, "-c", b.file(name+".conf", text))
		}
	}
}

// configureActiveMQ starts Debian's package by its jar, because killing the package's script
// would leave the JVM running.
func configureActiveMQ(b *broker, _ string) {
	const home = "/usr/share/activemq"
	const beans, core = "http://www.springframework.org/schema/beans", "http://activemq.apache.org/schema/core"
	settings := b.file("broker.xml", fmt.Sprintf(`<beans xmlns=%q xmlns:s="http://www.w3.org/2001/XMLSchema-instance"
s:schemaLocation="%[1]s %[1]s/spring-beans.xsd %[2]s %[2]s/activemq-core.xsd">
<broker xmlns=%[2]q useJmx="false" dataDirectory="data">
<transportConnectors><transportConnector uri="stomp://%[3]s"/></transportConnectors>
</broker></beans>`, beans, core, b.listen()))
	b.add(nil, "java", "-Xmx1G", "-Dactivemq.home="+home, "-Dactivemq.base="+b.dir, "-jar", home+"/bin/activemq.jar", "start", "xbean:file:"+settings)
}

func configureRabbitMQ(b *broker, program string) {
	epmdPort := portOf(b.freeAddress())
	b.add(nil, "epmd", "-address", "127.0.0.1", "-port", epmdPort)
	b.add([]string{
		"HOME=" + b.dir, "RABBITMQ_MNESIA_BASE=" + b.dir, "RABBITMQ_LOG_BASE=" + b.dir, "RABBITMQ_NODENAME=compared@localhost",
		"RUNNING_UNDER_SYSTEMD=1", // so that its script becomes the broker, and can be killed
		"ERL_EPMD_PORT=" + epmdPort, "RABBITMQ_DIST_PORT=" + portOf(b.freeAddress()),
		"ERL_AFLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-syslog protocol {rfc3164,udp,[{ip,{127,0,0,1}}]}",
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + b.file("plugins", "[rabbitmq_stomp]."),
		"RABBITMQ_CONFIG_FILE=" + b.file("rabbitmq.conf",
			"listeners.tcp = none\nstomp.tcp_listen_options.nodelay = true\nstomp.listeners.tcp.1 = "+b.listen()+"\n"),
	}, program)
}
