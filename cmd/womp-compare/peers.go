package main

import (
	"fmt"
	"slices"
	"strings"
)

// A peer is a broker in one configuration.
type peer struct {
	name      string
	sync      string // what its confirmation means
	workloads string
	program   string // empty for WOMP
	dialect   dialect
	warmsUp   bool
	// plan gives b its processes and addresses.
	plan func(b *broker, program string)
}

func (p *peer) runs(w workload) bool { return slices.Contains(strings.Fields(p.workloads), w.name) }

const (
	durableOnes = "W1 W2 W5d"
	fleeting    = " W3 W4 W5"
)

var peers = []*peer{
	{name: "womp", sync: "synced", workloads: durableOnes + fleeting + " backlog", dialect: speakWOMP, plan: planWOMP("--listen")},
	{name: "womp-16MiB", sync: "synced", workloads: "backlog", dialect: speakWOMP, plan: planWOMP("--listen", "--memory=16MiB")},
	{name: "womp-stomp", sync: "synced", workloads: durableOnes + fleeting, dialect: speakSTOMP("persistent:false\n"), plan: planWOMP("--stomp")},
	{name: "activemq", sync: "synced (KahaDB)", workloads: durableOnes + fleeting, program: "activemq", dialect: speakSTOMP(""), warmsUp: true, plan: planActiveMQ},
	{name: "rabbitmq", sync: "synced (classic queue)", workloads: durableOnes + fleeting, program: "/usr/lib/rabbitmq/bin/rabbitmq-server", dialect: speakSTOMP(""), plan: planRabbitMQ},
	{name: "beanstalkd", sync: "synced (-f0)", workloads: durableOnes, program: "beanstalkd", dialect: speakBeanstalkd, plan: planBeanstalkd},
	{name: "jetstream-always", sync: "synced (sync_interval always)", workloads: durableOnes, program: "nats-server", dialect: speakNATS(1), plan: planNATS(1, "sync_interval: always")},
	{name: "jetstream", sync: "not synced (its default)", workloads: durableOnes + " backlog", program: "nats-server", dialect: speakNATS(1), plan: planNATS(1, "")},
	{name: "nats", sync: "no queue at all", workloads: fleeting, program: "nats-server", dialect: speakNATS(1), plan: planNATS(1, "")},
	{name: "womp-3-nodes", sync: "synced on two nodes", workloads: "W1 W2", dialect: speakWOMP, plan: planWOMPCluster},
	{name: "jetstream-3-nodes", sync: "in memory on two nodes (its default)", workloads: "W1 W2", program: "nats-server", dialect: speakNATS(3), plan: planNATS(3, "")},
}

func planWOMP(listener string, flags ...string) func(*broker, string) {
	return func(b *broker, womp string) {
		b.add(nil, womp, slices.Concat([]string{"serve", "--data=data", "--listen=127.0.0.1:0", "--http=off", "--stomp=off", listener + "=" + b.listen()}, flags)...)
	}
}

func planWOMPCluster(b *broker, womp string) {
	nodes := fmt.Sprintf("a=%s,b=%s,c=%s", b.freeAddress(), b.freeAddress(), b.freeAddress())
	for _, node := range []string{"a", "b", "c"} {
		b.add(nil, womp, "serve", "--data="+node, "--listen="+b.listen(), "--http=off", "--stomp=off", "--node="+node, "--peers="+nodes)
	}
}

func planBeanstalkd(b *broker, program string) {
	b.add(nil, program, "-l", "127.0.0.1", "-p", portOf(b.listen()), "-b", ".", "-f0")
}

func planNATS(nodes int, storeSettings string) func(*broker, string) {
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

// planActiveMQ starts Debian's package by its jar, as its script would leave the JVM behind.
func planActiveMQ(b *broker, _ string) {
	const home = "/usr/share/activemq"
	const beans, core = "http://www.springframework.org/schema/beans", "http://activemq.apache.org/schema/core"
	settings := b.file("broker.xml", fmt.Sprintf(`<beans xmlns=%q xmlns:s="http://www.w3.org/2001/XMLSchema-instance"
s:schemaLocation="%[1]s %[1]s/spring-beans.xsd %[2]s %[2]s/activemq-core.xsd">
<broker xmlns=%[2]q useJmx="false" dataDirectory="data">
<transportConnectors><transportConnector uri="stomp://%[3]s"/></transportConnectors>
</broker></beans>`, beans, core, b.listen()))
	b.add(nil, "java", "-Xmx1G", "-Dactivemq.home="+home, "-Dactivemq.base="+b.dir, "-jar", home+"/bin/activemq.jar", "start", "xbean:file:"+settings)
}

func planRabbitMQ(b *broker, program string) {
	names := portOf(b.freeAddress())
	b.add(nil, "epmd", "-address", "127.0.0.1", "-port", names)
	b.add([]string{
		"HOME=" + b.dir, "RABBITMQ_MNESIA_BASE=" + b.dir, "RABBITMQ_LOG_BASE=" + b.dir, "RABBITMQ_NODENAME=compared@localhost",
		"RUNNING_UNDER_SYSTEMD=1", // so that its script becomes the broker, and can be killed
		"ERL_EPMD_PORT=" + names, "RABBITMQ_DIST_PORT=" + portOf(b.freeAddress()),
		"ERL_AFLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-syslog protocol {rfc3164,udp,[{ip,{127,0,0,1}}]}",
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + b.file("plugins", "[rabbitmq_stomp]."),
		"RABBITMQ_CONFIG_FILE=" + b.file("rabbitmq.conf",
			"listeners.tcp = none\nstomp.tcp_listen_options.nodelay = true\nstomp.listeners.tcp.1 = "+b.listen()+"\n"),
	}, program)
}
