package gitops

import (
	"errors"
	"fmt"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/fluxcd/pkg/chartutil"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// applicationSet is an Argo CD ApplicationSet while it is being worked out. Its exported fields are those of the spec.
type applicationSet struct {
	draft     *draft
	functions template.FuncMap

	Generators        []map[string]any
	Template          map[string]any
	TemplatePatch     string
	GoTemplate        bool
	GoTemplateOptions []string
	SyncPolicy        struct {
		PreserveResourcesOnDeletion bool
		ApplicationsSync            string
	}
}

// parameters fill the template once. Without goTemplate they are flat, with keys such as "path.basename".
type parameters = map[string]any

func (d *draft) applicationSet() error {
	set := &applicationSet{draft: d}
	if err := decodeInto(d.unit.Object.Object["spec"], set); err != nil {
		return err
	}
	policy := set.SyncPolicy.ApplicationsSync
	d.unit.Prune, d.unit.Cascade, d.unit.Automated = policy != "create-only" && policy != "create-update", true, true
	if set.GoTemplate {
		set.functions = templateFunctions()
	}
	var applications []*kube.Object
	names := map[string]bool{}
	for _, generator := range set.Generators {
		generated, err := set.generate(generator, 0)
		if err != nil {
			return err
		}
		for _, p := range generated {
			o, err := set.application(generator, p)
			if err != nil {
				return err
			}
			if names[o.GetName()] {
				return fmt.Errorf("it generates two Applications named %s; make the names differ", o.GetName())
			}
			names[o.GetName()], applications = true, append(applications, o)
			d.sums["Application "+o.GetName()] = digestOf(o.Object) // A folder's name may be the only input.
		}
	}
	d.give(contents{entries: entriesOf(applications), namespace: d.unit.ID.Namespace})
	return nil
}

// application fills the template with one set of parameters.
func (s *applicationSet) application(generator map[string]any, p parameters) (*kube.Object, error) {
	merged := s.Template
	for kind := range generator {
		merged = chartutil.MergeMaps(merged, withoutEmptyStrings(kube.Map(generator, kind, "template")))
	}
	filled, err := s.fill(merged, p)
	if err != nil {
		return nil, err
	}
	data := toJSON(filled)
	if s.TemplatePatch != "" {
		text, err := s.fillText(s.TemplatePatch, p)
		if err != nil {
			return nil, err
		}
		patches, err := parseDocuments("templatePatch", []byte(text))
		if err == nil && len(patches) > 0 && patches[0] != nil {
			data, err = jsonpatch.MergePatch(data, toJSON(patches[0]))
		}
		if err != nil {
			return nil, fmt.Errorf("applying templatePatch: %w", err)
		}
	}
	o := &kube.Object{}
	if utiljson.Unmarshal(data, &o.Object) != nil || o.GetName() == "" {
		return nil, errors.New("its template gives an Application no name; set template.metadata.name")
	}
	o.SetAPIVersion("argoproj.io/v1alpha1")
	o.SetKind(string(Application))
	o.SetNamespace(s.draft.unit.ID.Namespace)
	if !s.SyncPolicy.PreserveResourcesOnDeletion && len(o.GetFinalizers()) == 0 {
		o.SetFinalizers([]string{resourcesFinalizer})
	}
	return o, nil
}

// withoutEmptyStrings drops the fields that a generator's template has only because the schema requires them.
func withoutEmptyStrings(fields map[string]any) map[string]any {
	kept := map[string]any{}
	for key, value := range fields {
		if nested, isMap := value.(map[string]any); isMap {
			kept[key] = withoutEmptyStrings(nested)
		} else if value != "" && value != nil {
			kept[key] = value
		}
	}
	return kept
}

// fill returns a copy of value in which each string and each key has been filled separately.
func (s *applicationSet) fill(value any, p parameters) (filled any, err error) {
	switch v := value.(type) {
	case string:
		return s.fillText(v, p)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			if items[i], err = s.fill(item, p); err != nil {
				return nil, err
			}
		}
		return items, nil
	case map[string]any:
		fields := make(map[string]any, len(v))
		for key, child := range v {
			if key, err = s.fillText(key, p); err != nil {
				return nil, err
			}
			if fields[key], err = s.fill(child, p); err != nil {
				return nil, err
			}
		}
		return fields, nil
	}
	return value, nil
}

var placeholder = lazyRegexp(`\{\{(.*?)\}\}`)

func (s *applicationSet) fillText(text string, p parameters) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	if !s.GoTemplate {
		return placeholder().ReplaceAllStringFunc(text, func(written string) string {
			if value, known := p[strings.TrimSpace(written[2:len(written)-2])].(string); known {
				return value
			}
			return written
		}), nil
	}
	parsed, err := template.New("ApplicationSet").Funcs(s.functions).Option(s.GoTemplateOptions...).Parse(text)
	if err != nil {
		return "", err
	}
	return within(s.draft.ctx, s.draft.limit, func() (string, error) {
		output := limitedBuffer{budget: manifest.NewBudget(1 << 20)}
		err := parsed.Execute(&output, p)
		return output.text.String(), err
	})
}

type limitedBuffer struct {
	text   strings.Builder
	budget *manifest.Budget
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	if err := b.budget.Spend(int64(len(data))); err != nil {
		return 0, err
	}
	return b.text.Write(data)
}

// templateFunctions returns Argo CD's functions, which are Sprig's without access to the environment or the network.
func templateFunctions() template.FuncMap {
	functions := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(functions, name)
	}
	functions["normalize"] = normalizeName
	functions["toYaml"] = func(value any) string { return strings.TrimSuffix(asYAML(value), "\n") }
	functions["fromYaml"] = func(text string) (fields map[string]any, err error) {
		err = yaml.Unmarshal([]byte(text), &fields)
		return fields, err
	}
	functions["fromYamlArray"] = func(text string) (items []any, err error) {
		err = yaml.Unmarshal([]byte(text), &items)
		return items, err
	}
	return functions
}

var notInNames = lazyRegexp(`[^-a-z0-9.]`)

// normalizeName makes a text fit for the name of an object.
func normalizeName(name string) string {
	name = notInNames().ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), 253)], "-.")
}
