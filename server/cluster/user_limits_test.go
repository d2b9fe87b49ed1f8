//go:build unix

package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/server/auth"
)

func TestAUsersUsageOutlivesAChangeOfLeader(t *testing.T) {
	t.Parallel()
	hash, err := auth.Hash("pears")
	check(t, err)
	c := newCluster(t, 3)
	for _, n := range c {
		n.write("config.xml", fmt.Sprintf(
			`<config><user name="ann" hash=%q max-store="1500" max-destinations="1"><allow send=">" receive=">"/></user></config>`, hash))
	}
	conn, message := c.start().dial(&client.Options{Login: "ann", Passcode: "pears"}), client.Message{Body: strings.Repeat("x", 1000)}
	testwait.Until(t, "every node to be known to read the format", func() bool {
		_, err := conn.Put(testContext(t), "q", message)
		return err == nil
	})
	c.leader().kill()
	_, err = conn.Put(testContext(t), "q", message)
	wantText(t, fmt.Sprint(err), "max-store of 1500")
	wantText(t, fmt.Sprint(conn.Create(testContext(t), "other")), "max-destinations of 1")
	wantBodies(t, conn, "q", message.Body)
}
