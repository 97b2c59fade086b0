package views

import (
	"context"
	"slices"

	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// The life of a server's MCP session, which is open only while it is in sight or in use.

// dial opens a session unless there is one. then is called once there is, or once s.err says why not.
func (s *serverScreen) dial(then func()) {
	if s.session != nil {
		then()
		return
	}
	if s.waiters = append(s.waiters, then); s.connecting {
		return
	}
	options := s.Session
	options.Listen, options.Elicits, options.LogLevel = true, true, mcp.LogLevels[0]
	connect(&s.link, func(ctx context.Context, t *target.Target) (*mcp.Session, error) {
		return mcp.Connect(ctx, t.Client, options)
	}, func(session *mcp.Session, _ error) {
		waiters := s.waiters
		s.session, s.waiters, s.noticed = session, nil, 0
		for _, then := range waiters {
			then()
		}
		s.release()
		s.update()
	})
}

func (s *serverScreen) disconnect() {
	if session, t := s.session, s.target; session != nil {
		s.session, s.connected = nil, false
		s.writes.Go(func() {
			session.Close()
			t.Close()
		})
	}
}

func (s *serverScreen) reconnect() {
	if s.running() > 0 {
		s.Flash(ui.Warn("A call is still running, so the session stays as it is."))
		return
	}
	s.disconnect()
	s.dial(func() {})
}

// release ends the session if nothing needs it.
func (s *serverScreen) release() {
	if !s.Shows(s) && s.holders == 0 && s.running() == 0 {
		s.disconnect()
	}
}

func (s *serverScreen) running() (n int) {
	for _, call := range s.calls {
		if call.running() {
			n++
		}
	}
	return n
}

// update takes in what the session has brought since it last did.
func (s *serverScreen) update() {
	for _, call := range s.calls {
		call.update()
	}
	if s.session == nil {
		return
	}
	for i := range s.shelves {
		s.stock(&s.shelves[i])
	}
	notices := s.session.Notices()
	if fresh := slices.IndexFunc(notices, func(n mcp.Notice) bool { return n.Number > s.noticed }); fresh >= 0 {
		doc := s.log.Doc()
		page.Notices(&doc, notices[fresh:], true)
		s.noticed = notices[len(notices)-1].Number
		s.log.Set(doc[max(len(doc)-mcp.MaxNotices, 0):])
	}
}
