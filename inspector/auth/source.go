package auth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-shellwords"
	"golang.org/x/net/http/httpguts"

	"github.com/kelpie-tui/kelpie/internal/config"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/textfile"
	"github.com/kelpie-tui/kelpie/internal/words"
)

const (
	maxSecret = 64 << 10
	// fetchTimeout is for a command, or for an issuer.
	fetchTimeout = 30 * time.Second
	// margin is how long before its expiry a token is replaced.
	margin = 10 * time.Second
)

// Source gives a token or another secret, and gets it anew when it has expired or was refused. It is safe for concurrent use.
type Source struct {
	Name  string // as a user would know it
	plain bool   // it is no secret

	// fetch also says until when its value may be used again; zero is for good.
	fetch func(context.Context, *Refusal) (string, time.Time, error)

	mu    sync.Mutex
	value string
	until time.Time
}

// Get returns the value, or "" if there is none. refused, unless it is nil, is what came of the last one.
func (s *Source) Get(ctx context.Context, refused *Refusal) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.value != "" && (s.until.IsZero() || time.Now().Before(s.until)) && (refused == nil || refused.Token != s.value) {
		return s.value, nil
	}
	var err error
	if s.value, s.until, err = s.fetch(ctx, refused); err == nil && !httpguts.ValidHeaderFieldValue(s.value) {
		s.value, err = "", errors.New("it is not one line of text")
	}
	if err != nil && !errors.Is(err, ErrLapsed) {
		err = fmt.Errorf("cannot use %s: %w", s.Name, err)
	}
	return s.value, err
}

// Fixed returns the source of one value.
func Fixed(name, value string) *Source {
	return &Source{Name: name, fetch: func(context.Context, *Refusal) (string, time.Time, error) { return value, time.Time{}, nil }}
}

// FromHeader returns the source of a header in the config file.
func FromHeader(name string, header config.Header) *Source {
	if s := FromSecret(header.Secret); s != nil {
		s.plain = header.Public
		return s
	}
	s := Fixed("the header "+name, header.Text)
	s.plain = !secret.InHeader(name, header.Text)
	return s
}

// FromSecret returns the source that reads a variable or a file, or runs a command. It returns nil if none is named.
func FromSecret(from config.Secret) *Source {
	if from == (config.Secret{}) {
		return nil
	}
	program, _, _ := strings.Cut(from.Command, " ") // its arguments may be secret
	name := map[bool]string{true: "the file " + from.File, false: "the command " + program}[from.File != ""]
	if from.Env != "" {
		name = "the variable " + from.Env
	}
	return &Source{Name: name, fetch: func(ctx context.Context, _ *Refusal) (string, time.Time, error) {
		text, err := readSecret(ctx, from)
		value := strings.TrimSpace(string(text))
		if err == nil && value == "" {
			err = errors.New(cmp.Or(map[bool]string{true: "it is not set"}[from.Env != ""], "it gives nothing"))
		}
		var until time.Time
		if claims := Decode(value); claims != nil && !claims.Expiry.IsZero() {
			// A command may go on printing a token that has expired.
			until = time.Now().Add(max(time.Until(claims.Expiry)-margin, time.Second))
		}
		return value, until, err
	}}
}

// Bearer returns the source with a leading "Bearer " taken off its values, as people copy tokens with it.
func Bearer(from *Source) *Source {
	if from == nil {
		return nil
	}
	return &Source{Name: from.Name, fetch: func(ctx context.Context, r *Refusal) (string, time.Time, error) {
		value, until, err := from.fetch(ctx, r)
		return secret.Token(value), until, err
	}}
}

func readSecret(ctx context.Context, from config.Secret) ([]byte, error) {
	if from.Env != "" {
		return []byte(os.Getenv(from.Env)), nil
	} else if from.File != "" {
		return textfile.ReadFile(from.File, maxSecret)
	}
	parser := shellwords.NewParser()
	args, err := parser.Parse(from.Command)
	if err != nil || len(args) == 0 || parser.Position >= 0 { // it stops at a pipe, whose input may hold more than the token
		return nil, errors.New("it is not one program and its arguments; for a pipe or a redirection, write sh -c '…'")
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		return nil, fmt.Errorf("it ended with %w: %s", err, cmp.Or(words.Clip(secret.Scrub(string(failed.Stderr)), 300), "no message"))
	} else if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return textfile.Read(bytes.NewReader(output), maxSecret)
}
