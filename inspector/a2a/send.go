package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/wire"
)

// recovery is how long the fetch after a cut stream may take.
const recovery = 10 * time.Second

// Send sends a message once, and follows its task until that ends or waits for the user.
func (c *Client) Send(ctx context.Context, m Message) *Turn {
	return c.start(ctx, Send, m, func(ctx context.Context, t *Turn) error {
		if c.Wire.ReadOnly {
			return wire.ErrReadOnly
		}
		c.Wire.Log.Hide(m.secrets()...)
		t.warn(c.Check(m)...)
		x, err := t.deliver(ctx)
		if err == nil && t.State().Underway() && !x.streamed && !m.NoWait {
			err = t.poll(ctx)
		} else if x.streamed {
			err = t.afterStream(ctx, err)
		}
		task := t.Progress().Task
		misfits, _ := c.CheckReply(m, task)
		t.warn(misfits...)
		if refusal, ok := errors.AsType[*wire.RPCError](err); ok {
			if onward := c.Wire.Onward(ctx, refusal.Error(), t.Started); onward != "" {
				return fmt.Errorf("%w; %s", err, onward)
			}
		} else if task.State == Failed {
			if onward := c.Wire.Onward(ctx, task.Text(), t.Started); onward != "" {
				t.warn(onward)
			}
		}
		return err
	})
}

// deliver tries the routes until the agent takes the message. Only a refusal to understand, before any answer, leads to another.
func (t *Turn) deliver(ctx context.Context) (x *exchange, err error) {
	c := t.client
	x = new(exchange)
	refusal := try(c.ways(), func(route Route) error {
		var request *sdk.SendMessageRequest
		if request, err = t.Message.request(); err != nil {
			return nil
		}
		if route.Dialect == card.V01 && t.Message.TaskID == "" { // there the client names the task and the session
			request.Message.TaskID, request.Message.ContextID = sdk.NewTaskID(), cmp.Or(request.Message.ContextID, sdk.NewContextID())
		}
		ask := func(do func(context.Context, *a2aclient.Client) error) {
			x = &exchange{Turn: t, wrapped: true}
			if route.Dialect == card.V01 {
				x.given = Event{TaskID: string(request.Message.TaskID), ContextID: request.Message.ContextID}
			}
			err = x.ask(ctx, route, do)
		}
		streams := c.Streams()
		if streams && !t.Message.NoWait {
			ask(func(ctx context.Context, client *a2aclient.Client) error {
				return drain(client.SendStreamingMessage(ctx, request))
			})
			streams = t.heard || declinedBy(err) == mayHaveRun
		}
		if !streams || t.Message.NoWait {
			ask(func(ctx context.Context, client *a2aclient.Client) error {
				_, err := client.SendMessage(ctx, request)
				return err
			})
		}
		if !t.heard {
			return err
		}
		c.understood(route, streams)
		return nil
	})
	return x, cmp.Or(refusal, err)
}

func drain(events iter.Seq2[sdk.Event, error]) error {
	for _, err := range events {
		if err != nil {
			return err
		}
	}
	return nil
}

// afterStream fetches the task once if its stream ended before it did. A task that is still at work stays interrupted.
func (t *Turn) afterStream(ctx context.Context, err error) error {
	state, id := t.now()
	if err == nil && state.Underway() {
		err = errors.New("the stream ended before the task did")
	}
	if _, large := errors.AsType[*wire.TooLarge](err); err == nil || id == "" || large || ctx.Err() != nil {
		return err
	}
	t.mu.Lock()
	t.lost = true
	t.enter(Moment{State: Interrupted, Seen: time.Now()})
	t.mu.Unlock()

	limited, cancel := context.WithTimeout(ctx, recovery)
	defer cancel()
	if fetchErr := t.get(limited, id); fetchErr != nil {
		return fmt.Errorf("%w; then kelpie asked for the task, and %v", err, fetchErr) //nolint:errorlint // the cut is the cause that callers branch on
	} else if t.State() == Interrupted {
		return fmt.Errorf("%w; the agent says that it is still at work", err)
	}
	t.warn(fmt.Sprintf("%v, so kelpie fetched the task by its id", err))
	return nil
}

// Resend sends a request that the user has edited, and reads the reply without judging its dialect.
func (c *Client) Resend(ctx context.Context, draft *wire.Draft) *Turn {
	return c.start(ctx, Resend, Message{Text: draft.Start}, func(ctx context.Context, t *Turn) error {
		route, x, call := c.Route(), &exchange{Turn: t}, t.newCall()
		route.Loose = true
		err := x.follow(ctx, route, func(ctx context.Context) error {
			return reading(route, call, x.read, func() error { return c.Wire.Resend(ctx, call, draft) })
		})
		t.route = nil // a task is fetched by the client's own routes
		if x.streamed {
			return t.afterStream(ctx, err)
		}
		return err
	})
}
