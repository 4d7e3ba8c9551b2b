package sandbox

import (
	"errors"
	"fmt"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Access holds one user's address and credentials for an API server.
type Access struct {
	// Config is for clients in this process. Copy it before changing it.
	Config *rest.Config
	// Kubeconfig is the path of an equivalent kubeconfig file, whose context is named "sandbox".
	Kubeconfig string
}

// NewAccess writes a kubeconfig for config's server and certificates to a new file in dir.
func NewAccess(dir string, config *rest.Config) (Access, error) {
	const name = "sandbox"
	kubeconfig := clientcmdapi.NewConfig()
	kubeconfig.Clusters[name] = &clientcmdapi.Cluster{Server: config.Host, CertificateAuthorityData: config.CAData}
	kubeconfig.AuthInfos[name] = &clientcmdapi.AuthInfo{
		ClientCertificateData: config.CertData,
		ClientKeyData:         config.KeyData,
	}
	kubeconfig.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	kubeconfig.CurrentContext = name
	data, err := clientcmd.Write(*kubeconfig)
	if err != nil {
		return Access{}, err
	}
	file, err := os.CreateTemp(dir, "kubeconfig-")
	if err != nil {
		return Access{}, err
	}
	_, err = file.Write(data)
	return Access{Config: config, Kubeconfig: file.Name()}, errors.Join(err, file.Close())
}

// User returns credentials for a user who has only the permissions that RBAC objects grant.
func (s *Sandbox) User(name string, groups ...string) (Access, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.plane == nil {
		return Access{}, errStopped
	}
	base := &rest.Config{QPS: s.Config.QPS, Burst: s.Config.Burst}
	user, err := s.plane.env.AddUser(envtest.User{Name: name, Groups: groups}, base)
	if err != nil {
		return Access{}, fmt.Errorf("sandbox: user %s: %w", name, err)
	}
	return NewAccess(s.dir, user.Config())
}

// ServiceAccount returns credentials with the user name and groups of a service account. The ServiceAccount object need
// not exist.
func (s *Sandbox) ServiceAccount(namespace, name string) (Access, error) {
	return s.User("system:serviceaccount:"+namespace+":"+name, "system:serviceaccounts",
		"system:serviceaccounts:"+namespace)
}
