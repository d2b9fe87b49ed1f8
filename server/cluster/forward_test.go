//go:build unix

package cluster_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/wompmq/womp/internal/testwait"
)

// The link is the one that the manual gives for going past one leader's rate.
func TestALinkBetweenClustersMovesEachMessageOnceThroughTheDeathsOfBothLeaders(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/cluster.md")
	check(t, err)
	orders, billing := newCluster(t, 3), newCluster(t, 3)
	link := regexp.MustCompile(`<forward .*/>`).FindString(string(manual))
	for _, n := range billing {
		link = strings.Replace(link, "billing-"+n.name+":9667", n.wire, 1)
	}
	if strings.Count(link, "://") != 4 || strings.Count(link, "womp://127.0.0.1:") != 3 {
		t.Fatalf("the manual's link is now %s", link)
	}
	for _, n := range orders {
		n.write("config.xml", "<config>"+link+"</config>")
	}
	sender, receiver := orders.start().dial(nil), billing.start().dial(nil)

	var sent []string
	for _, victim := range []cluster{billing, orders, billing, orders} {
		leader, from := victim.leader(), len(sent)
		for range 500 {
			sent = append(sent, strconv.Itoa(len(sent)))
		}
		put(t, sender, "Billing.New", sent[from:]...)
		leader.kill() // with the link at work
		testwait.Until(t, "the link to catch up", func() bool {
			stats, err := sender.Stats(testContext(t), "Billing.New")
			return err == nil && stats[0].Ready+stats[0].InFlight == 0
		})
		leader.start()
	}
	wantBodies(t, receiver, "Billing.New", sent...)
}
