package ui

import (
	"errors"
	"io"
	"net/url"

	"github.com/pkg/browser"
)

func init() { browser.Stdout, browser.Stderr = io.Discard, io.Discard } // or a launcher would draw over the console

// Browse opens a web page in the user's browser. It opens no other kind of address, as a server names these.
func Browse(address string) error {
	if u, err := url.Parse(address); err != nil || u.Scheme != "https" && u.Scheme != "http" {
		return errors.New("that is not the address of a web page")
	}
	return browser.OpenURL(address)
}
