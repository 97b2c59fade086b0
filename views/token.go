package views

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/kelpie-tui/kelpie/backend/access"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// tokenScreen decodes the token that a target would get.
type tokenScreen struct {
	*textScreen
	place       target.Place
	credentials *auth.Credentials
	own         string // the user's Authorization header
	changed     func() // after a login, or whatever else may get past a refusal
	report      *access.Report
}

func (c *console) newToken(name string, place target.Place, credentials *auth.Credentials, own string, changed func()) *tokenScreen {
	return &tokenScreen{textScreen: c.newText("TOKEN", name), place: place, credentials: credentials, own: own, changed: changed}
}

// showToken opens the screen for a place that has no inspector open. The zero Place is the cluster.
func (c *console) showToken(name string, place target.Place) {
	s := c.newToken(name, place, c.options.Keyring.For(place), "", func() {})
	s.examine()
	c.Push(s)
}

// authKey opens it for an inspector. In a text field ctrl-a goes to the start of the line, unless there is a refusal to deal with.
func (l *link) authKey(refused bool, changed func()) ui.Binding {
	typist, _ := l.owner.Top().(ui.Typist)
	writing := typist != nil && typist.Focused() != nil && typist.Focused().Value() != ""
	return ui.Binding{Keys: "ctrl+a", Help: "log in: and see the token that it gets", Hint: refused, Inactive: writing && !refused, Do: func() {
		credentials := l.owner.options.Keyring.For(l.place())
		if l.target != nil {
			credentials = l.target.Credentials
		}
		s := l.owner.newToken(l.name(), l.place(), credentials, l.Headers.Get("Authorization"), changed)
		s.examine()
		l.owner.Push(s)
	}}
}

func (s *tokenScreen) examine() {
	ui.Go(s.App, func() (*access.Report, error) { return s.options.Keyring.Examine(s.ctx, s.place, s.credentials, s.own) }, func(report *access.Report, err error) {
		doc := page.Token(report)
		if s.report = report; err != nil {
			doc = failure(err)
		} else if !report.Present {
			doc[0].Text = ui.Spaced(1, doc[0].Text, ui.Hint("l", "logs in."))
		}
		s.pager.Set(doc)
	})
}

func (s *tokenScreen) Keys() []ui.Binding {
	report, keys := cmp.Or(s.report, new(access.Report)), s.options.Keyring
	return slices.Concat([]ui.Binding{
		{Keys: "l enter", Help: "log in", Hint: true, Do: func() {
			s.showLogin(s.place, func() {
				s.Remove(s)
				s.changed()
			})
		}},
		{Keys: "f", Help: "for it: exchange the token for its audience, as an agent would", Hint: true,
			WhyNot: cmp.Or(when(s.place.Workload == nil, "Only a workload's audience is known."), when(!report.Present, "There is no token to exchange.")), Do: func() {
				exchanged := s.newToken(s.subject+", exchanged", s.place, &auth.Credentials{Token: keys.Exchanged(s.place, ""), Given: true}, "", s.changed)
				exchanged.keys = func() []ui.Binding {
					return []ui.Binding{{Keys: "u", Help: "use it: for later calls to it", Hint: true, Do: func() {
						s.credentials.Replace(exchanged.credentials.Token)
						s.Remove(exchanged)
						s.Remove(s)
						s.changed()
					}}}
				}
				exchanged.examine()
				s.Push(exchanged)
			}},
		{Keys: "!", Help: "send it anyway: where it is withheld", Hint: true, WhyNot: when(report.Withheld == "", "Nothing is withheld."), Do: func() {
			d := &ui.Dialog{Title: title("send your token to", s.subject), Right: s.contextName(), Confirm: "Send it"}
			var doc ui.Doc
			page.Caution(&doc, "It is withheld, as "+report.Withheld+". Whoever gets it can act as you until it expires. This lasts until you quit.")
			d.Body.Set(doc)
			d.OnConfirm = func() {
				s.credentials.Force()
				s.Remove(d)
				s.Remove(s)
				s.changed()
			}
			s.Open(d)
		}},
		{Keys: "O", Help: "log out", Hint: report.Present, Do: func() { s.logOut(s.place, s.examine) }},
	}, s.textScreen.Keys())
}

func (c *console) logOut(place target.Place, then func()) {
	store := c.options.Keyring.Store(place)
	var unrevoked error
	write(c, func() (err error) {
		unrevoked, err = c.options.Keyring.Logout(c.writing, place, store)
		return err
	}, func(err error) {
		if errors.Is(err, fs.ErrNotExist) {
			c.Flash(ui.Dim("There was no login."))
		} else {
			c.tell("Logged out of "+store.For+"."+when(unrevoked != nil, " Its issuer could not be told."), err)
		}
		then()
	})
}

// showLogin runs a login, and calls done once its tokens are stored. Leaving the screen calls it off.
func (c *console) showLogin(place target.Place, done func()) {
	s, prompts := c.newLogin(place)
	c.Push(s)
	keys := c.options.Keyring
	ui.Go(c.App, func() (p auth.Prompt, err error) {
		select {
		case p = <-prompts:
		case <-s.ctx.Done():
			err = context.Canceled
		}
		return p, err
	}, func(p auth.Prompt, err error) {
		if err == nil {
			s.show(p)
		}
	})
	ui.Go(c.App, func() (*auth.Login, error) {
		if err := keys.Login(s.ctx, place, func(p auth.Prompt) { prompts <- p }); err != nil {
			return nil, err
		}
		return keys.Store(place).Load()
	}, func(login *auth.Login, err error) {
		if err != nil || login == nil {
			s.prompt, s.failed = auth.Prompt{}, true
			s.pager.Set(failure(cmp.Or(err, errors.New("the login was removed at once"))))
			return
		}
		c.Remove(s)
		done()
		c.tell(page.LoggedIn(login.For, auth.Decode(login.AccessToken)), nil)
	})
}

// loginScreen says where to log in, while kelpie waits for that.
type loginScreen struct {
	*textScreen
	prompt auth.Prompt
	failed bool
}

func (c *console) newLogin(place target.Place) (*loginScreen, chan auth.Prompt) {
	s := &loginScreen{textScreen: c.newText("LOG IN", c.options.Keyring.Store(place).For)}
	s.pager.Set(waitingFor("asking the issuer"))
	return s, make(chan auth.Prompt, 1)
}

func (s *loginScreen) show(p auth.Prompt) {
	if s.failed {
		return
	}
	doc := ui.Doc{{Text: ui.Plain("Open this address in a browser, and log in there.")}, {}, {Text: ui.Bold(p.URL)}, {}}
	doc.Field("Code", ui.Accent(p.Code))
	s.prompt = p
	s.pager.Set(append(doc, waitingFor("waiting for you")...))
}

func (s *loginScreen) Keys() []ui.Binding {
	none := when(s.prompt.URL == "", "There is no address.")
	return []ui.Binding{
		{Keys: "enter o", Help: "open: the address in your browser", Hint: true, WhyNot: none, Do: func() {
			address := s.prompt.URL
			ui.Go(s.App, func() (none struct{}, _ error) { return none, ui.Browse(address) }, func(_ struct{}, err error) { s.tell("", err) })
		}},
		{Keys: "c", Help: "copy the address", Hint: true, WhyNot: none, Do: func() { s.Copy("the address", s.prompt.URL) }},
	}
}
