package bundle

import (
	"context"

	"opgrade.dev/opgrade/internal/source"
)

// Render makes a Bundle a source.Source.
func (b *Bundle) Render(_ context.Context, env source.Environment) (source.Rendered, error) {
	return Render(b, OptionsFor(env))
}

// Source returns the source that calls Load for the refs each time it is rendered.
func (l Loader) Source(refs ...string) source.Source {
	return source.Func(func(ctx context.Context, env source.Environment) (source.Rendered, error) {
		mirrored := l
		mirrored.Puller.Mirrors = l.Puller.Mirrors.With(env.Mirrors)
		return mirrored.Load(ctx, OptionsFor(env), refs...)
	})
}

// OptionsFor returns the options that install a bundle into an environment.
func OptionsFor(env source.Environment) Options {
	return Options{
		Namespace: env.Namespace, WatchNamespaces: env.WatchNamespaces, Config: env.Config,
		Certificates: env.Secret, Installed: env.Installed, Taken: env.Taken,
	}
}
