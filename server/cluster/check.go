package cluster

import (
	"errors"
	"path/filepath"

	"github.com/wompmq/womp/server/cluster/internal/raftlog"
	"github.com/wompmq/womp/store"
	"github.com/wompmq/womp/store/vfs"
)

// LogReport says what is wrong with Raft's log in a node's data directory.
type LogReport struct {
	// Unapplied counts the entries that the journal does not hold yet.
	Unapplied uint64
	// Damage keeps the node from starting.
	Damage []error
	// Harmless is damage to entries that the journal holds. The next start drops those entries.
	Harmless []error
}

// CheckLog reads all of Raft's log in a node's data directory, as a start would, and
// changes nothing. The report of the journal tells how far the journal has applied the log.
func CheckLog(fs vfs.FS, data string, journal *store.Report) (*LogReport, error) {
	p, err := parsePosition(journal.Position)
	if err != nil {
		return nil, err
	}
	log, err := raftlog.Check(fs, filepath.Join(data, logDirectory))
	if err != nil {
		return nil, err
	}
	report := &LogReport{Unapplied: log.Last - min(log.Last, p.index)}
	for _, damage := range log.Damage {
		if damage.Harmless(p.index) {
			report.Harmless = append(report.Harmless, damage)
		} else {
			report.Damage = append(report.Damage, damage)
		}
	}
	base, baseErr := log.GetUint64(keyBase)
	rebasing, rebasingErr := log.GetUint64(keyRebasing)
	if err := errors.Join(baseErr, rebasingErr); err != nil {
		return nil, err
	}
	startsAfresh := base == 0 || rebasing != 0 && rebasing == p.index
	if len(report.Damage)+len(journal.Damage) == 0 && !startsAfresh {
		if err := checkLog(data, log.First, log.Last, p.index, base); err != nil {
			report.Damage = append(report.Damage, err)
		}
	}
	return report, nil
}
