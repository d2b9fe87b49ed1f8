package broker_test

import (
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

func TestAScheduleInAPreparedBranchWaitsForTheOutcome(t *testing.T) {
	for action, want := range map[string][]string{"commit": {"output", "output", "output"}, "rollback": nil} {
		t.Run(action, func(t *testing.T) {
			withAndWithoutCrash(t, `<limits max-schedules="1"/>`, func(r *harness, mayCrash func()) {
				r.connect().prepareTransfer("out", "every=1s", "count=3")
				mayCrash()
				r.pass(time.Second)
				c := r.connect()
				is(r.t, "schedules while the branch is in doubt", len(c.schedules()), 0)
				r.holds("out")
				c.refused(protocol.TooLarge, "PUT", "destination=other", "every=1h")
				c.xa(action)
				mayCrash()
				r.pass(time.Minute)
				r.holds("out", want...)
				r.connect().put("other", "m", "every=1h")
			})
		})
	}
}
