package cli

import (
	"cmp"
	"context"
	"reflect"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// follow prints the first snapshot, and then each row that differs from how it was last printed.
func (l listing) follow(ctx context.Context, store *fleet.Store, snapshot *fleet.Snapshot) error {
	printed, trouble := map[fleet.Key]*fleet.Workload{}, snapshot.Trouble()
	for first := true; ; first = false {
		var changed []*fleet.Workload
		listed := map[fleet.Key]*fleet.Workload{}
		for _, w := range l.rows(snapshot) {
			if listed[w.Key] = w; printed[w.Key] == nil || printed[w.Key] != w && differs(rowOf(printed[w.Key]), rowOf(w)) {
				changed = append(changed, w)
			}
		}
		var gone []*fleet.Workload
		for key, w := range printed {
			if listed[key] != nil {
				continue
			}
			if now := snapshot.Find(key); now != nil {
				changed = append(changed, now) // its last word, as it leaves the filter
			} else {
				gone = append(gone, w)
			}
		}
		printed = listed
		if err := l.printChanges(changed, gone, first); err != nil {
			return err
		}
		for settled := false; !settled; {
			select {
			case <-store.Changed():
			case <-ctx.Done():
				return nil
			}
			snapshot = store.Snapshot()
			settled = snapshot.Settled
		}
		if now := snapshot.Trouble(); now != trouble {
			l.note(words.Sentence(cmp.Or(now, "the list is live again")))
			trouble = now
		}
	}
}

func differs(a, b workloadRow) bool {
	a.Signature.Reason, b.Signature.Reason = "", "" // it tells the time
	a.Signature.Warnings, b.Signature.Warnings = nil, nil
	return !reflect.DeepEqual(a, b)
}

func (l listing) printChanges(changed, gone []*fleet.Workload, first bool) error {
	if l.format == text {
		l.table(changed, first)
		for _, w := range gone {
			l.say(w.Key.String() + " was deleted")
		}
		return nil
	}
	for i, w := range append(changed, gone...) {
		row := l.row(w)
		row.Deleted = i >= len(changed)
		if err := l.stream(row); err != nil {
			return err
		}
	}
	return nil
}
