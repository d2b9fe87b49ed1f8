package tcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wompmq/womp/internal/testwait"
)

func TestSubscribersOfOneTopicEachGetTheirOwnFormOfItsMessages(t *testing.T) {
	const messages, subscribe = 300, "<subscribe><destination>topic://t</destination><prefetch>1000</prefetch>%s</subscribe>"
	f := start(t, setup{})
	subscribers := []struct {
		request, mark string
		client        *client
	}{
		{request: counted(fmt.Sprintf(subscribe, "")), mark: "\n<message><headers><command>DELIVER</command><subscription>sub-1<"},
		{request: counted(fmt.Sprintf(subscribe, "")), mark: "\n<message><headers><command>DELIVER</command><subscription>sub-1<"},
		{request: strings.Replace(counted(fmt.Sprintf(subscribe, "")), "\n", "\r", 1), mark: "\r<message><headers><command>DELIVER<"},
		{request: counted(fmt.Sprintf(subscribe, "<subscription>mine</subscription>")), mark: "</command><subscription>mine</subscription><destination>"},
		{request: counted(fmt.Sprintf(subscribe, "<ack>client</ack>")), mark: "<ack-id>"},
		{request: counted("<message><header><command>SUBSCRIBE</command><queueName>topic://t</queueName></header></message>"), mark: "<payload>"},
	}
	for i := range subscribers {
		subscribers[i].client = f.dial().send(subscribers[i].request)
	}
	testwait.Until(t, "all have subscribed", func() bool {
		c, subscribed := f.dial(), 0
		defer c.Close()
		for _, connection := range c.connections() {
			subscribed += len(connection.Holdings)
		}
		return subscribed == len(subscribers)
	})
	var puts strings.Builder
	for n := range messages {
		puts.WriteString(counted(fmt.Sprintf("<message><headers><destination>topic://t</destination><quiet/></headers><body>#%d#</body></message>", n)))
	}
	f.dial().send(puts.String() + counted("<ping/>")).expect("OK")

	for _, s := range subscribers {
		var got string
		for buffer := make([]byte, 64<<10); !strings.Contains(got, fmt.Sprintf("#%d#", messages-1)); {
			n, err := s.client.Read(buffer)
			check(t, err)
			got += string(buffer[:n])
		}
		if n := strings.Count(got, s.mark); n != messages {
			t.Errorf("%d of %d deliveries have %q", n, messages, s.mark)
		}
		for n, parts := 0, strings.Split(got, "#"); n < messages; n++ {
			if parts[2*n+1] != fmt.Sprint(n) {
				t.Fatalf("delivery %d is message %s", n, parts[2*n+1])
			}
		}
	}
}
