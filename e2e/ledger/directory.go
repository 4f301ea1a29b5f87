package ledger

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Directory is a Cloud that needs no server and cannot be steered. It holds items/ID.json and a journal in plain text.
type Directory string

// Do follows the same order as Ledger.Do.
func (d Directory) Do(ctx context.Context, call Call) (Result, error) {
	if call.Verb == Check {
		return Result{}, nil
	}
	if err := os.MkdirAll(filepath.Join(string(d), "items"), 0o750); err != nil {
		return Result{}, err
	}
	if call.Verb == Create {
		call.Item.ID = "item-" + strings.ToLower(rand.Text()[:8])
		if err := d.write(call.Item); err != nil {
			return Result{}, err
		}
	}
	if err := errors.Join(d.record(call, Start), sleep(ctx, call.Takes)); err != nil {
		return Result{}, err
	}
	result, err := d.finish(call)
	if err != nil {
		return Result{}, err
	}
	if result.Error != "" {
		return result, d.record(call, Failed)
	}
	return result, d.record(call, End)
}

func (d Directory) finish(call Call) (Result, error) {
	stored, err := d.read(call.Item)
	exists := stored.ID != ""
	switch {
	case err != nil:
		return Result{}, err
	case call.Verb == Update && exists:
		return Result{}, d.write(call.Item)
	case call.Verb == Update:
		return Result{Error: missing(call.Item)}, nil
	case call.Verb == Delete && exists:
		return Result{}, os.Remove(d.path(call.Item))
	default:
		return Result{Item: stored}, nil
	}
}

func (d Directory) path(item Item) string {
	return filepath.Join(string(d), "items", filepath.Base(item.ID)+".json")
}

func (d Directory) read(item Item) (Item, error) {
	var stored Item
	data, err := os.ReadFile(d.path(item))
	if errors.Is(err, fs.ErrNotExist) {
		return Item{}, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	return stored, err
}

func (d Directory) write(item Item) error {
	data, err := json.Marshal(item)
	if err != nil {
		return err
	}
	return os.WriteFile(d.path(item), append(data, '\n'), 0o600)
}

func (d Directory) record(call Call, phase Phase) error {
	journal, err := os.OpenFile(filepath.Join(string(d), "journal"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(journal, call.entry(phase))
	return errors.Join(err, journal.Close())
}
