package cluster

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wompmq/womp/server/config"
)

const minSecretLength = 32

var errOtherKey = errors.New("it has another --cluster-key")

// tlsConfig returns the TLS settings for both ends of a connection, or nil without a key.
//
// Each node derives the same key pair from the shared secret, and accepts only
// that public key. So there is no authority to run and no certificate to renew.
func tlsConfig(settings *config.Cluster) (*tls.Config, error) {
	if settings.KeyFile == "" {
		return nil, nil
	}
	keys, err := readKeys(settings.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("--cluster-key: %w", err)
	}
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, keys[0].Public(), keys[0])
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: keys[0]}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, // there is no name or chain to verify; VerifyConnection checks the peer's public key
		VerifyConnection: func(state tls.ConnectionState) error {
			shown := state.PeerCertificates[0].PublicKey
			if !slices.ContainsFunc(keys, func(k ed25519.PrivateKey) bool { return k.Public().(ed25519.PublicKey).Equal(shown) }) {
				return errOtherKey
			}
			return nil
		},
	}, nil
}

// readKeys reads a secret from each line. A node shows the first and accepts
// all, so that the secret can change while the cluster runs.
func readKeys(path string) (keys []ed25519.PrivateKey, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	const advice = "make one with: openssl rand -hex 32"
	for line := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\n' || r == '\r' }) {
		secret := strings.TrimSpace(line)
		if secret == "" || secret[0] == '#' {
			continue
		}
		if len(secret) < minSecretLength {
			return nil, fmt.Errorf("%s has a secret of %d characters, and it takes %d; %s", path, len(secret), minSecretLength, advice)
		}
		seed, err := hkdf.Key(sha256.New, []byte(secret), nil, "womp cluster key 1", ed25519.SeedSize)
		if err != nil {
			return nil, err
		}
		keys = append(keys, ed25519.NewKeyFromSeed(seed))
	}
	if keys == nil {
		return nil, fmt.Errorf("%s holds no secret; %s", path, advice)
	}
	return keys, nil
}

// checkExposure refuses to replicate in the clear beyond loopback, unless that is asked for.
func checkExposure(settings *config.Cluster, peers ...config.Peer) error {
	if settings.KeyFile != "" || settings.AllowPlain {
		return nil
	}
	for _, p := range peers {
		if address, err := net.ResolveTCPAddr("tcp", p.Address); err != nil || !address.IP.IsLoopback() {
			return fmt.Errorf("node %s is at %s, beyond loopback, where others could read and change every message: "+
				"give each node the same --cluster-key, or trust the network with --allow-plain-cluster", p.Name, p.Address)
		}
	}
	return nil
}
