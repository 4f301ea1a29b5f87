package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// markSuffix ends the name of an empty file which says that the cache has all the downloads and plugins of one project.
const markSuffix = ".done"

// installWithCache does as little of an install as the cache allows. Only an install that may download takes a turn.
func (w *workspace) installWithCache(ctx context.Context) error {
	r := w.recipe()
	w.pin(ctx, keyLock(r.key))
	w.keepCompiled(r)
	tree, mark := w.inCache(installsDir, r.key+".zip"), w.inCache(installsDir, r.key+"-"+r.project+markSuffix)
	warm := func() bool { return exists(mark) }
	if r.keepsTree {
		warm = func() bool { return exists(tree) }
	} else if r.whyNoTree != "" {
		w.say("the cache keeps the downloads but not the installed packages, because %s", r.whyNoTree)
	}
	endTurn, err := w.takeTurn(ctx, warm)
	if err != nil {
		return err
	}
	defer endTurn()

	restored := false
	if r.keepsTree && warm() {
		if restored, err = w.restore(ctx, tree, r); err != nil {
			return err
		}
		if !restored {
			if endTurn, err = w.takeTurn(ctx, func() bool { return false }); err != nil {
				return err
			}
			defer endTurn()
		}
	}
	if restored && r.treeIsAll && touch(mark) {
		return nil
	}
	if !touch(mark) || (r.keepsTree && !restored) {
		defer os.Remove(w.inCache(fitsStamp)) // it need not be there
	}
	if err := w.cli.Install(ctx); err != nil {
		return err
	}
	err = os.MkdirAll(w.inCache(installsDir), 0o775)
	if err == nil && r.keepsTree && !restored {
		err = packTree(ctx, r.root, tree)
	}
	if err := errors.Join(err, os.WriteFile(mark, nil, 0o664)); err != nil {
		w.say("the cache could not keep this install: %v", err)
	}
	return ctx.Err()
}

// restore reports whether the tree is in place. If it is not, nothing of it is.
func (w *workspace) restore(ctx context.Context, tree string, r recipe) (bool, error) {
	err := unpackTree(ctx, tree, r.root)
	if err == nil {
		touch(tree)
		w.say("took the installed packages from the cache")
		return true, nil
	}
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	w.say("the installed packages in the cache cannot be used, and are installed afresh: %v", err)
	found, err := scanPackages(r.root)
	for _, dir := range found.trees {
		err = errors.Join(err, os.RemoveAll(filepath.Join(r.root, dir)))
	}
	return false, err
}

// keepCompiled puts what Node.js and Pulumi's ts-node compile on the cache. ts-node knows a file by its own text alone,
// although an imported constant or type can change what it compiles to. So its work is kept for one revision only.
func (w *workspace) keepCompiled(r recipe) {
	if !r.node {
		return
	}
	dirs := map[string]string{"NODE_COMPILE_CACHE": r.key + "-node"}
	if w.request.Revision != "" {
		dirs["TS_NODE_CACHE_DIRECTORY"] = r.key + "-ts-" + v1.Digest(w.request.Revision)
	}
	for name, dir := range dirs {
		if dir = w.inCache(installsDir, dir); w.env[name] == "" && os.MkdirAll(dir, 0o775) == nil && touch(dir) {
			w.env[name] = dir
		}
	}
	w.aim(w.stack)
}
