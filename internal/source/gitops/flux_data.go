package gitops

import (
	"encoding/base64"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

// sopsMark starts every value that SOPS has encrypted.
const sopsMark = "ENC[AES256_GCM,"

var sealedSecret = kube.ID{Group: "bitnami.com", Kind: "SealedSecret"}

// dataReference names a ConfigMap or Secret in valuesFrom or substituteFrom.
type dataReference struct {
	Kind, Name string
	Optional   bool
}

// data is the content of a ConfigMap or Secret.
type data struct {
	id    kube.ID
	found bool
	plain map[string]string
	// encrypted holds the keys whose values are encrypted.
	encrypted map[string]bool
}

func (d *draft) data(ref dataReference, essential bool) data {
	result := data{
		id:    kube.ID{Kind: ref.Kind, Namespace: d.unit.ID.Namespace, Name: ref.Name},
		plain: map[string]string{}, encrypted: map[string]bool{},
	}
	sealed := sealedSecret
	sealed.Namespace, sealed.Name = result.id.Namespace, ref.Name
	if e, found := d.deployed(sealed); found && ref.Kind == "Secret" {
		d.use(e)
		for key := range kube.Map(e.object.Object, "spec", "encryptedData") {
			result.encrypted[key] = true
		}
		result.found = true
		return result
	}
	o, found := d.lookup(result.id, essential)
	if result.found = found; !found {
		return result
	}
	for _, field := range []string{"data", "stringData"} {
		for key, value := range kube.Map(o.Object, field) {
			text, _ := value.(string)
			decoded, err := base64.StdEncoding.DecodeString(text)
			if err == nil && ref.Kind == "Secret" && field == "data" {
				text = string(decoded)
			}
			if strings.Contains(text, sopsMark) {
				result.encrypted[key] = true
			} else {
				result.plain[key] = text
			}
		}
	}
	return result
}

// withoutSOPS returns an object that SOPS has encrypted in a form that can be compared. The ciphertext stands for each
// value, so a change still shows.
func (d *draft) withoutSOPS(o *kube.Object) *kube.Object {
	if kube.Map(o.Object, "sops")["mac"] == nil {
		return o
	}
	d.warn("%s is encrypted, so its values were not checked.", kube.IDOf(o))
	o = o.DeepCopy()
	delete(o.Object, "sops")
	if kube.TypeOf(o) == kube.Secret {
		values := kube.Map(o.Object, "data")
		for key, value := range values {
			if text, _ := value.(string); strings.HasPrefix(text, sopsMark) {
				values[key] = base64.StdEncoding.EncodeToString([]byte(text))
			}
		}
	}
	return o
}
