package peers

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// RealmPath is where an Issuer is served.
const RealmPath = "/realms/rossoctl"

// Issuer plays Keycloak for one invented user, who confirms every login at once.
type Issuer struct {
	URL string // with RealmPath

	key       []byte
	mu        sync.Mutex
	audiences map[string]bool // each that it knows, and whether a login's tokens have it
}

// NewIssuer returns one that is served at an origin.
func NewIssuer(origin string) *Issuer {
	return &Issuer{URL: origin + RealmPath, key: []byte(rand.Text() + rand.Text()), audiences: map[string]bool{"account": true}}
}

// Register adds a workload's client id. Unless it is for logins, only an exchange gives it.
func (i *Issuer) Register(audience string, forLogins bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.audiences[audience] = forLogins
}

// Claims are those of its tokens.
type Claims struct {
	jwt.Claims
	User   string      `json:"preferred_username"`
	Client string      `json:"azp"`
	Scope  string      `json:"scope"`
	Actor  *jwt.Claims `json:"act,omitempty"`
}

// Mint returns a token for these audiences, which lasts that long.
func (i *Issuer) Mint(life time.Duration, audience ...string) string {
	return i.sign(Claims{Claims: jwt.Claims{Audience: audience, Expiry: jwt.NewNumericDate(time.Now().Add(life))}})
}

func (i *Issuer) sign(c Claims) string {
	c.Issuer, c.ID, c.Subject, c.User, c.Client, c.Scope = i.URL, rand.Text(), "7c1e", demoUser, "rossoctl", "openid profile"
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: i.key}, nil) // the key is long enough
	token, _ := jwt.Signed(signer).Claims(c).Serialize()
	return token
}

func (i *Issuer) verify(token string, audience ...string) error {
	var c Claims
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.HS256})
	if err == nil {
		err = parsed.Claims(i.key, &c)
	}
	if err == nil {
		err = c.ValidateWithLeeway(jwt.Expected{Issuer: i.URL, AnyAudience: audience}, 0)
	}
	return err
}

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}

func (i *Issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const protocol = "/protocol/openid-connect"
	switch strings.TrimPrefix(r.URL.Path, RealmPath) {
	case "/.well-known/openid-configuration":
		reply(w, http.StatusOK, object{"issuer": i.URL, "token_endpoint": i.URL + protocol + "/token", "device_authorization_endpoint": i.URL + protocol + "/auth/device"})
	case protocol + "/auth/device":
		reply(w, http.StatusOK, object{"device_code": r.FormValue("code_challenge"), "user_code": "DEMO-CODE", "verification_uri": i.URL + "/device", "expires_in": 600, "interval": 1})
	case "/device":
		fmt.Fprintln(w, "In this demo, the code is confirmed by itself.")
	case protocol + "/token":
		i.grant(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (i *Issuer) grant(w http.ResponseWriter, r *http.Request) {
	const life = 30 * time.Minute
	i.mu.Lock()
	defer i.mu.Unlock()
	claims := Claims{Claims: jwt.Claims{Expiry: jwt.NewNumericDate(time.Now().Add(life))}}
	for audience, forLogins := range i.audiences {
		if forLogins {
			claims.Audience = append(claims.Audience, audience)
		}
	}
	slices.Sort(claims.Audience)
	var err error
	switch grant, wanted := r.FormValue("grant_type"), r.FormValue("audience"); grant[strings.LastIndex(grant, ":")+1:] {
	case "device_code":
		if hash := sha256.Sum256([]byte(r.FormValue("code_verifier"))); base64.RawURLEncoding.EncodeToString(hash[:]) != r.FormValue("device_code") {
			err = errors.New("PKCE verification failed")
		}
	case "refresh_token":
		err = i.verify(r.FormValue("refresh_token"), i.URL)
	case "token-exchange":
		_, known := i.audiences[wanted]
		if err = i.verify(r.FormValue("subject_token")); err == nil && !known {
			err = fmt.Errorf("Requested audience not available: %s", wanted) //nolint:staticcheck // as Keycloak says it
		}
		claims.Audience, claims.Actor = []string{wanted}, &jwt.Claims{Subject: r.FormValue("client_id")}
	default:
		err = errors.New("unsupported grant")
	}
	if err != nil {
		reply(w, http.StatusBadRequest, object{"error": "invalid_request", "error_description": err.Error()})
		return
	}
	reply(w, http.StatusOK, object{"access_token": i.sign(claims), "refresh_token": i.Mint(24*time.Hour, i.URL), "token_type": "Bearer", "expires_in": life.Seconds()})
}

const demoUser = "demo-user"
