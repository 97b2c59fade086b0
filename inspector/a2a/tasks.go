package a2a

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/words"
)

const firstPoll, slowestPoll = 100 * time.Millisecond, 2 * time.Second

// Get fetches a task as it is now.
func (c *Client) Get(ctx context.Context, id string) *Turn {
	return c.start(ctx, Get, Message{TaskID: id}, func(ctx context.Context, t *Turn) error { return t.get(ctx, id) })
}

// routes returns the one that has already answered in this turn, or else all.
func (t *Turn) routes() []Route {
	if t.route != nil {
		return []Route{*t.route}
	}
	return t.client.ways()
}

func (t *Turn) get(ctx context.Context, id string) error {
	routes := t.routes()
	if first := routes[0]; first.Binding == card.JSONRPC && t.client.Choice().Binding == "" {
		// Rossoctl asks every agent for GET /tasks/{id}, and does not say in which dialect.
		plain := Route{Dialect: first.Dialect, Binding: card.HTTPJSON, URL: base(t.client.Wire.URL).String(), Loose: true}
		routes = append(slices.DeleteFunc(slices.Clone(routes), func(r Route) bool { return r.Binding != card.JSONRPC }), plain)
	}
	return try(routes, func(route Route) error {
		return (&exchange{Turn: t}).ask(ctx, route, func(ctx context.Context, client *a2aclient.Client) error {
			_, err := client.GetTask(ctx, &sdk.GetTaskRequest{ID: route.taskID(id)})
			return err
		})
	})
}

// poll asks for the task until it comes to rest.
func (t *Turn) poll(ctx context.Context) error {
	for delay := firstPoll; ; delay = min(2*delay, slowestPoll) {
		state, id := t.now()
		if !state.Underway() {
			return nil
		} else if id == "" {
			return errors.New("the task is not done, and has no id to ask for it by")
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return new(wire.Call).Explain(ctx, nil)
		}
		if err := t.get(ctx, id); err != nil {
			return err
		}
	}
}

// Watch follows a task that is under way: by subscribing to it, or else by polling.
func (c *Client) Watch(ctx context.Context, id string) *Turn {
	return c.start(ctx, Watch, Message{TaskID: id}, func(ctx context.Context, t *Turn) error {
		// Before 1.0 a subscription need not say what came before it, and in 1.0 a task that has ended refuses one.
		fetchErr := t.get(ctx, id)
		if !t.State().Underway() || fetchErr != nil && (!notUnderstood(fetchErr) || !c.Streams()) {
			return fetchErr
		} else if !c.Streams() {
			return t.poll(ctx)
		}
		route := t.routes()[0]
		if route.Loose {
			route = c.Route()
		}
		x := &exchange{Turn: t, wrapped: true, midway: true}
		err := x.ask(ctx, route, func(ctx context.Context, client *a2aclient.Client) error {
			return drain(client.SubscribeToTask(ctx, &sdk.SubscribeToTaskRequest{ID: route.taskID(id)}))
		})
		switch {
		case x.events == 0 && fetchErr == nil && ctx.Err() == nil:
			return t.poll(ctx)
		case err == nil && x.atRest && x.midway && fetchErr == nil:
			return t.get(ctx, id) // for the chunks between the fetch and the subscription
		}
		return t.afterStream(ctx, err)
	})
}

// Cancel asks the agent to stop a task.
func (c *Client) Cancel(ctx context.Context, id string) *Turn {
	return c.start(ctx, Cancel, Message{TaskID: id}, func(ctx context.Context, t *Turn) error {
		if c.Wire.ReadOnly {
			return errors.New("read-only mode (--readonly) cancels no task")
		}
		return try(c.ways(), func(route Route) error {
			return (&exchange{Turn: t}).ask(ctx, route, func(ctx context.Context, client *a2aclient.Client) error {
				_, err := client.CancelTask(ctx, &sdk.CancelTaskRequest{ID: route.taskID(id)})
				return err
			})
		})
	})
}

// ErrNoList means that the agent cannot say which tasks it has.
var ErrNoList = errors.New("the agent does not list its tasks")

const maxPages, pageSize = 1000, 100

// List returns the agent's tasks from every page, without their artifacts. contextID may be "".
// With an error it returns those that it has read.
func (c *Client) List(ctx context.Context, contextID string) (tasks []Task, err error) {
	if first := c.Route(); first.Dialect != card.V10 && first.Binding == card.JSONRPC {
		return nil, fmt.Errorf("%w: %s has no such call", ErrNoList, first)
	}
	call := func() *wire.Call { return &wire.Call{Script: wire.Script{Command: []string{"task", "list"}}} }
	err = try(c.ways(), func(route Route) error {
		if route.Dialect != card.V10 && route.Binding == card.JSONRPC {
			return errNoSuchCall
		}
		size, seen := 0, map[string]bool{}
		for token := ""; !seen[token]; {
			if seen[token] = true; len(seen) > maxPages {
				return fmt.Errorf("there are more pages than the limit of %d", maxPages)
			}
			err := c.call(ctx, route, call(), func(ctx context.Context, client *a2aclient.Client) error {
				_, err := client.ListTasks(ctx, &sdk.ListTasksRequest{ContextID: contextID, PageSize: pageSize, PageToken: token})
				return err
			}, func(r *reader) (err error) {
				if size += len(r.entry.Body); size > wire.MaxReply {
					return &wire.TooLarge{What: "the list", Limit: wire.MaxReply}
				}
				tasks, token, err = r.page(tasks)
				return err
			})
			if err != nil || token == "" {
				return err
			}
		}
		return errors.New("the agent's pages go round in a loop")
	})
	if declinedBy(err) != mayHaveRun {
		err = fmt.Errorf("%w: %w", ErrNoList, err)
	}
	return tasks, err
}

func (r *reader) page(tasks []Task) (_ []Task, next string, err error) {
	o, err := r.object()
	if err != nil {
		return tasks, "", err
	}
	for _, listed := range slices.DeleteFunc(o.Tasks, func(o *object) bool { return o == nil }) {
		f := folder{task: Task{Dialect: r.Dialect, Binding: r.Binding}}
		if err := f.fold(r.read(listed, false), r.flag); err != nil {
			return tasks, "", err
		}
		tasks = append(tasks, f.snapshot())
	}
	r.entry.Gist = words.Count(len(o.Tasks), "task")
	return tasks, o.NextPageToken, nil
}
