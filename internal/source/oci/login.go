package oci

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	dockerconfig "github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

// usersLogins returns the logins of Docker and of podman. The registry library reads podman's files only if Docker has
// no configuration at all. A file that the user names in REGISTRY_AUTH_FILE comes first.
func usersLogins() authn.Keychain {
	home, _ := os.UserHomeDir() // Without a home folder there is no file in it.
	in := func(folder string, elements ...string) string {
		if folder == "" {
			return ""
		}
		return filepath.Join(folder, filepath.Join(elements...))
	}
	return authn.NewMultiKeychain(
		podmanLogins(os.Getenv("REGISTRY_AUTH_FILE")),
		authn.DefaultKeychain,
		podmanLogins(in(os.Getenv("XDG_RUNTIME_DIR"), "containers", "auth.json")),
		podmanLogins(in(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), in(home, ".config")), "containers", "auth.json")),
	)
}

// podmanLogins is the path of a file that podman login has written, or empty.
type podmanLogins string

// Resolve returns the login for the longest leading part of the repository's name, because podman can log in to one
// namespace of a registry.
func (p podmanLogins) Resolve(target authn.Resource) (authn.Authenticator, error) {
	// After su or sudo, XDG_RUNTIME_DIR may name another user's folder. That must not stop a pull that needs no login.
	if _, err := os.Stat(string(p)); err != nil {
		return authn.Anonymous, nil
	}
	file, err := os.Open(string(p))
	if err != nil {
		return nil, fmt.Errorf("reading podman's logins: %w", err)
	}
	defer file.Close()
	config, err := dockerconfig.LoadFromReader(file)
	if err != nil { // The error may quote a password.
		return nil, fmt.Errorf("%s is not valid; remove it, and run podman login again", p)
	}
	scope := target.String()
	if target.RegistryStr() == name.DefaultRegistry {
		scope = "docker.io" + strings.TrimPrefix(scope, name.DefaultRegistry)
	}
	for ; scope != "."; scope = path.Dir(scope) {
		if saved := config.AuthConfigs[scope]; saved.Password != "" || saved.IdentityToken != "" {
			return authn.FromConfig(authn.AuthConfig{
				Username: saved.Username, Password: saved.Password, IdentityToken: saved.IdentityToken,
			}), nil
		}
	}
	return authn.Anonymous, nil
}
