package quarantine

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestAWaitThatIsCutShortSaysWhatItAwaited(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	awaited, checks := errors.New("the pod is still there"), 0
	err := until(ctx, time.Hour, func() error {
		if checks++; checks == 1 {
			return awaited
		}
		cancel()
		return ctx.Err()
	})
	if !errors.Is(err, awaited) || !errors.Is(err, errWaited) {
		t.Errorf("got %v", err)
	}
}
