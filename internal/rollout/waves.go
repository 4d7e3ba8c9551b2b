package rollout

import (
	"fmt"
	"slices"
	"strings"
)

// Waves returns the contexts of each wave. Each argument is a list of names and patterns, separated by commas, and
// match returns the contexts that one of those selects.
//
// A pattern leaves out the contexts that an earlier wave has named in full, so that a canary can have a name like the
// others. Any other overlap is an error, because it is unclear which wave was meant.
func Waves(arguments []string, match func(pattern string) ([]string, error)) ([][]string, error) {
	waves := make([][]string, len(arguments))
	waveOf, named := map[string]int{}, map[string]bool{}
	for i, argument := range arguments {
		for pattern := range strings.SplitSeq(argument, ",") {
			pattern = strings.TrimSpace(pattern)
			contexts, err := match(pattern)
			if err != nil {
				return nil, err
			}
			isName := slices.Equal(contexts, []string{pattern})
			for _, name := range contexts {
				switch earlier, taken := waveOf[name]; {
				case !taken:
					waves[i], waveOf[name], named[name] = append(waves[i], name), i, isName
				case earlier != i && (isName || !named[name]):
					return nil, fmt.Errorf("context %s is in waves %d and %d; change --wave so that it is in one",
						name, earlier+1, i+1)
				}
			}
		}
		if len(waves[i]) == 0 {
			return nil, fmt.Errorf("--wave %s selects only contexts of earlier waves; leave it out", argument)
		}
	}
	return waves, nil
}

// identity tells clusters apart.
type identity struct {
	context, server string
	// uid is that of the Namespace kube-system. It is empty if it could not be read.
	uid string
}

// refuseSameCluster returns an error if two contexts lead to one cluster. Such a cluster would be upgraded before
// its wave, and could stand in as its own canary.
func refuseSameCluster(clusters []identity) error {
	for i, a := range clusters {
		for _, b := range clusters[:i] {
			// A proxy can serve several clusters at one address, so the address counts only if a UID is unknown.
			if known := a.uid != "" && b.uid != ""; known && a.uid == b.uid || !known && a.server == b.server {
				return fmt.Errorf("contexts %s and %s are the same cluster, and nothing was written; "+
					"leave one of them out of --wave", b.context, a.context)
			}
		}
	}
	return nil
}
