package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
)

// stream passes server-sent events on as they come, and records each before the SDK can see its end.
type stream struct {
	io.ReadCloser
	exchange *exchange
	ctx      context.Context

	event     []byte // so far
	lineStart int
	closed    atomic.Bool
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	for line := range bytes.Lines(p[:n]) {
		if s.event = append(s.event, line...); len(s.event) >= MaxEvent {
			return 0, s.exchange.fail(&TooLarge{"one streamed event", MaxEvent})
		}
		if line[len(line)-1] != '\n' {
			break
		}
		if len(bytes.TrimRight(s.event[s.lineStart:], "\r\n")) == 0 {
			if err := s.flush(); err != nil {
				return 0, err
			}
		}
		s.lineStart = len(s.event)
	}
	if err == nil || s.closed.Load() {
		return n, err
	}
	verdict := s.flush()
	if errors.Is(err, io.EOF) {
		if verdict != nil {
			return 0, verdict
		}
		return n, err
	} else if s.ctx.Err() == nil {
		err = s.exchange.fail(fmt.Errorf("the stream was cut: %w", err))
	}
	return n, err
}

func (s *stream) flush() error {
	event := s.event
	if s.event, s.lineStart = event[:0], 0; len(bytes.TrimSpace(event)) == 0 {
		return nil
	} else if err := s.exchange.checkCount(eventData(event)); err != nil {
		return s.exchange.fail(err)
	}
	return s.exchange.received(&Entry{Kind: Event, Body: bytes.Clone(event)})
}

func (s *stream) Close() error {
	s.closed.Store(true)
	return s.ReadCloser.Close()
}

// eventData returns what an event's data lines carry.
func eventData(event []byte) []byte {
	var lines [][]byte
	for line := range bytes.Lines(event) {
		if field, data, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(":")); string(field) == "data" {
			lines = append(lines, bytes.TrimPrefix(data, []byte(" ")))
		}
	}
	if len(lines) == 1 {
		return lines[0]
	}
	return bytes.Join(lines, []byte("\n"))
}
