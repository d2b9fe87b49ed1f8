package broker_test

import (
	"fmt"
	"testing"

	"github.com/wompmq/womp/protocol"
)

// atEveryXAStep runs a test for each number of steps that an action on the transaction of an openCommit can have taken.
func atEveryXAStep(t *testing.T, action string, test func(o openCommit)) {
	steps := 0
	for underWay := true; underWay; steps++ {
		t.Run(fmt.Sprint(action, "-after-", steps), func(t *testing.T) {
			underWay = false
			r := newCommitHarness(t, "")
			o := openCommit{r, r.fillTransactionBegunBy("XA", "action=start")}
			if action != "prepare" {
				o.client.ok("XA", "action=prepare", "transaction=t")
			}
			o.manualTicks = true
			o.client.send("XA", "action="+action, "transaction=t")
			goesOn := o.advance(steps)
			o.manualTicks = false
			test(o)
			underWay = goesOn
		})
	}
	if steps < 10 {
		t.Fatalf("%s took only %d steps", action, steps)
	}
}

// commitIfInDoubt does what a transaction manager does that has decided to commit, and reports whether there was anything to do.
func (r *harness) commitIfInDoubt() bool {
	r.t.Helper()
	inDoubt := len(r.recover()) > 0
	if inDoubt {
		r.holds("out")
		r.hasNothingToGet("in")
		r.connect().ok("XA", "action=commit", "transaction=t")
	}
	return inDoubt
}

func TestAPrepareIsAllOrNothingInACrashAtAnyStep(t *testing.T) {
	outcomes := map[bool]int{}
	atEveryXAStep(t, "prepare", func(o openCommit) {
		o.disk.store(len(o.disk.held))
		o.crash()
		prepared := o.commitIfInDoubt()
		outcomes[prepared]++
		is(o.t, "committed", o.committed(), prepared)
		is(o.t, "duplicate", o.connect().put("topic://t.x, out", "again", "duplicate-id=0").Duplicate, prepared)
		o.checkNoCommitRecords()
	})
	is(t, "both outcomes were seen", len(outcomes), 2)
}

func TestAnotherConnectionsRollbackUndoesAPrepareAtAnyStep(t *testing.T) {
	atEveryXAStep(t, "prepare", func(o openCommit) {
		o.manualTicks = true
		other := o.connect()
		other.send("XA", "action=rollback", "transaction=t")
		o.manualTicks = false
		o.settle()
		is(o.t, "the rollback's error", other.reply().Err, nil)
		if vote := o.client.reply(); vote.Err != nil {
			is(o.t, "the state", vote.State, protocol.StateRolledBack)
		}
		is(o.t, "committed", o.committed(), false)
		o.checkNoCommitRecords()
		other.ok("DEL", "destination=in, out", "remove")
		is(o.t, "duplicate", other.put("topic://t.x, out", "again", "duplicate-id=0").Duplicate, false)
	})
}

func TestAPrepareIsAllOrNothingIfItsConnectionClosesAtAnyStep(t *testing.T) {
	atEveryXAStep(t, "prepare", func(o openCommit) {
		o.client.hangUp()
		prepared := o.commitIfInDoubt()
		is(o.t, "committed", o.committed(), prepared)
		o.checkNoCommitRecords()
	})
}

func TestARecordedOutcomeIsCarriedOutWhateverStepTheBrokerStopsAt(t *testing.T) {
	for _, action := range []string{"commit", "rollback", "force-rollback"} {
		stops := 0
		atEveryXAStep(t, action, func(o openCommit) {
			stops++
			if stops%3 == 0 {
				o.restart()
			} else {
				o.disk.store(len(o.disk.held))
				o.crash()
			}
			is(o.t, "listed", len(o.recover()) > 0, action == "force-rollback")
			is(o.t, "committed", o.committed(), action == "commit")
			o.checkNoCommitRecords()
		})
	}
}
