package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/kelpie-tui/kelpie/internal/userfile"
)

// loginVersion is that of the format. A later kelpie must go on reading it.
const loginVersion = 1

// ErrLapsed means that a login gives no token any more.
var ErrLapsed = errors.New("your login cannot be refreshed")

var errNewer = errors.New("needs a newer kelpie")

// Login is the tokens of one login, as they are stored.
type Login struct {
	Version      int       `json:"version"`
	For          string    `json:"for"` // a context or a URL
	Issuer       string    `json:"issuer,omitempty"`
	TokenURL     string    `json:"tokenUrl"`
	RevokeURL    string    `json:"revokeUrl,omitempty"`
	AllowHTTP    bool      `json:"allowHTTP,omitempty"`
	ClientID     string    `json:"clientId"`
	ClientSecret string    `json:"clientSecret,omitempty"`
	AccessToken  string    `json:"accessToken"`
	RefreshToken string    `json:"refreshToken,omitempty"`
	Expiry       time.Time `json:"expiry,omitzero"`
}

func (l *Login) take(token *oauth2.Token) {
	l.Version, l.AccessToken, l.RefreshToken, l.Expiry = loginVersion, token.AccessToken, cmp.Or(token.RefreshToken, l.RefreshToken), token.Expiry
}

// Store is the file of one login.
type Store struct {
	Path string
	For  string
}

// StoreOf returns the store with that key. name is what a user knows it by.
func StoreOf(key, name string) Store { return Store{userfile.State("tokens", key) + ".json", name} }

// Stores returns those that hold a login.
func Stores() (all []Store) {
	paths, _ := filepath.Glob(filepath.Join(filepath.Dir(StoreOf("", "").Path), "*.json")) // the pattern is valid
	for _, path := range paths {
		store := Store{Path: path, For: filepath.Base(path)}
		if login, _ := store.Load(); login != nil {
			store.For = login.For
		}
		all = append(all, store)
	}
	return all
}

// Exists reports whether there is a login, however old.
func (s Store) Exists() bool {
	_, err := os.Stat(s.Path)
	return err == nil
}

// Load returns nil if there is no login.
func (s Store) Load() (*Login, error) {
	text, err := os.ReadFile(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	login := new(Login)
	if err := json.Unmarshal(text, login); login.Version > loginVersion { // whose fields may have other types
		return nil, fmt.Errorf("%s %w", s.Path, errNewer)
	} else if err != nil || login.Version == 0 {
		return nil, fmt.Errorf("%s is damaged", s.Path)
	}
	return login, nil
}

func (s Store) write(login *Login) error {
	login.For = s.For
	text, _ := json.MarshalIndent(login, "", "  ") // it has only text and a time
	_ = os.Chmod(s.Path, 0o600)                    // Replace keeps the mode of a file that is there
	return userfile.Replace(s.Path, text)
}

// Save replaces the login, unless a newer kelpie wrote it.
func (s Store) Save(ctx context.Context, login *Login) error {
	return userfile.Locked(ctx, s.Path, func() error {
		if _, err := s.Load(); errors.Is(err, errNewer) {
			return fmt.Errorf("%w, so it is left as it is; log out first to replace it", err)
		}
		return s.write(login)
	})
}

// Source returns that of the stored login's tokens. It reads the file each time, so a login or a logout elsewhere counts at once.
func (s Store) Source(c Client) *Source {
	return &Source{Name: "your login to " + s.For, fetch: func(ctx context.Context, refused *Refusal) (string, time.Time, error) {
		token, err := s.token(ctx, c, refused)
		if err != nil {
			err = fmt.Errorf("%w: %w", ErrLapsed, err)
		}
		return token, time.Now(), err
	}}
}

func (s Store) token(ctx context.Context, c Client, refused *Refusal) (token string, _ error) {
	var login *Login
	// An expired token that cannot be refreshed is still sent: its 401 then explains itself.
	stale := func() (_ bool, err error) {
		if login, err = s.Load(); login == nil {
			return false, err
		}
		token = login.AccessToken
		return login.RefreshToken != "" && (refused != nil && refused.Token == token || !login.Expiry.IsZero() && time.Until(login.Expiry) < margin), nil
	}
	if due, err := stale(); !due {
		return token, err
	}
	// An issuer may end a login whose refresh token is used twice.
	err := userfile.Locked(ctx, s.Path, func() error {
		if due, err := stale(); !due {
			return err
		}
		if err := s.refresh(ctx, c, login); err != nil {
			if refused != nil || time.Now().After(login.Expiry) {
				token = ""
			}
			return err
		}
		token = login.AccessToken
		return s.write(login)
	})
	return token, err
}

// refresh spends the refresh token. The answer holds the only copy of the next one,
// so it is asked for only if the disk takes a write, and is awaited even if the call is not.
func (s Store) refresh(ctx context.Context, c Client, login *Login) error {
	if err := s.write(login); err != nil {
		return err
	}
	c.AllowHTTP = login.AllowHTTP
	settings := oauth2.Config{ClientID: login.ClientID, ClientSecret: login.ClientSecret, Endpoint: oauth2.Endpoint{TokenURL: login.TokenURL, AuthStyle: authStyle(login.ClientSecret)}}
	fresh, err := settings.TokenSource(c.context(context.WithoutCancel(ctx)), &oauth2.Token{RefreshToken: login.RefreshToken}).Token()
	if err != nil {
		return refusedBy(err, login.RefreshToken, login.ClientSecret)
	}
	login.take(fresh)
	return nil
}

// Logout removes the login. unrevoked is why the issuer may still honour a copy of it.
func (s Store) Logout(ctx context.Context, c Client) (unrevoked, err error) {
	var login *Login
	if err := userfile.Locked(ctx, s.Path, func() error {
		login, unrevoked = s.Load() // one that cannot be read goes too
		return os.Remove(s.Path)
	}); err != nil || login == nil || login.RevokeURL == "" {
		return unrevoked, err
	}
	c.AllowHTTP = login.AllowHTTP
	form := url.Values{"token": {cmp.Or(login.RefreshToken, login.AccessToken)}, "client_id": {login.ClientID}}
	if login.ClientSecret != "" {
		form.Set("client_secret", login.ClientSecret)
	}
	request, unrevoked := http.NewRequestWithContext(ctx, http.MethodPost, login.RevokeURL, strings.NewReader(form.Encode()))
	if unrevoked != nil {
		return unrevoked, nil
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, unrevoked := c.http().Do(request)
	if unrevoked != nil {
		return refusedBy(unrevoked), nil
	}
	if response.Body.Close(); response.StatusCode != http.StatusOK {
		return fmt.Errorf("the issuer answered HTTP %s", response.Status), nil
	}
	return nil, nil
}

// Prompt is what the user must do to log in: open the URL, and confirm the code if there is one.
type Prompt struct{ URL, Code string }

// DeviceLogin runs the device flow with PKCE (RFC 8628, RFC 7636), and waits for the user.
func (c Client) DeviceLogin(ctx context.Context, prompt func(Prompt)) (*Login, error) {
	key, err := c.secret(ctx)
	if err != nil {
		return nil, err
	}
	found, err := c.discover(ctx)
	if err != nil {
		return nil, err
	} else if found.Device == "" {
		return nil, fmt.Errorf("the issuer %s has no device flow", c.Issuer)
	}
	settings := oauth2.Config{ClientID: c.ID, ClientSecret: key, Scopes: append([]string{"openid"}, c.Scopes...), Endpoint: oauth2.Endpoint{
		DeviceAuthURL: found.Device, TokenURL: found.Token, AuthStyle: oauth2.AuthStyleInParams,
	}}
	verifier := oauth2.GenerateVerifier()
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier)}
	if key != "" {
		options = append(options, oauth2.SetAuthURLParam("client_secret", key))
	}
	device, err := settings.DeviceAuth(c.context(ctx), options...)
	if err != nil {
		return nil, fmt.Errorf("start the device flow as the client %s: %w", c.ID, refusedBy(err, key))
	}
	prompt(Prompt{cmp.Or(device.VerificationURIComplete, device.VerificationURI), device.UserCode})
	token, err := settings.DeviceAccessToken(c.context(ctx), device, oauth2.VerifierOption(verifier))
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, errors.New("the code expired before it was confirmed")
	} else if err != nil {
		return nil, refusedBy(err, key)
	}
	login := &Login{Issuer: found.Issuer, TokenURL: found.Token, RevokeURL: found.Revoke, AllowHTTP: c.AllowHTTP, ClientID: c.ID, ClientSecret: key}
	login.take(token)
	return login, nil
}
