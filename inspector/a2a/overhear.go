package a2a

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/wire"
)

// sends are the calls that start or go on with a task: the methods of JSON-RPC, and the ends of HTTP+JSON's paths.
var sends = map[string]Route{
	"tasks/send": {Dialect: card.V01}, "tasks/sendSubscribe": {Dialect: card.V01}, "message/send": {Dialect: card.V03}, "message/stream": {Dialect: card.V03},
	"SendMessage": {Dialect: card.V10}, "SendStreamingMessage": {Dialect: card.V10},
	"message:send": {Dialect: card.V10, Binding: card.HTTPJSON, Loose: true}, "message:stream": {Dialect: card.V10, Binding: card.HTTPJSON, Loose: true},
}

// Overhear follows a task that another client sends by that method or path. It returns nil for any other call.
// The call's See must be set to see, and end called with its error.
func Overhear(client *wire.Client, method string) (see func(*wire.Entry), end func(error) Progress) {
	route, known := sends[method]
	if !known {
		route, known = sends[method[strings.LastIndex(method, "/")+1:]]
	}
	if !known {
		return nil, nil
	} else if route.Binding == "" {
		route.Binding = card.JSONRPC
	}
	t := &Turn{Action: Send, Started: time.Now(), client: &Client{Wire: client, Listen: true}}
	x := &exchange{Turn: t, wrapped: true, hangUp: time.NewTimer(0)}
	var fault error
	see = func(e *wire.Entry) {
		if e.Status < http.StatusMultipleChoices && fault == nil {
			fault = x.read(&reader{Route: route, entry: e})
		}
	}
	return see, func(err error) Progress {
		if err = cmp.Or(fault, err); x.atRest {
			err = nil // however the stream ended, the answer is whole
		}
		t.finish(err)
		return t.Progress()
	}
}
