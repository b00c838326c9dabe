// Package bind fills a struct from a document by its JSON tags, so that a
// misspelt key or a wrong type is reported with its line.
package bind

import (
	"reflect"
	"strings"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/yamldoc"
)

// Into reads v into target, and records problems in v's document. A struct with
// a field tagged `bind:"shorthand"` may be written as that string alone.
func Into[T any](v yamldoc.Value, target *T) { fill(v, reflect.ValueOf(target).Elem()) }

func fill(v yamldoc.Value, to reflect.Value) {
	if !v.Exists() {
		return
	}
	switch to.Kind() {
	case reflect.String:
		if v.Kind() == jsontree.Number { // Ids such as 1.10, as they were written.
			to.SetString(string(v.JSON()))
		} else {
			to.SetString(v.Text())
		}
	case reflect.Int:
		to.SetInt(int64(v.Int()))
	case reflect.Bool:
		to.SetBool(v.Bool())
	case reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		fill(v, to.Elem())
	case reflect.Slice:
		items := v.List()
		to.Set(reflect.MakeSlice(to.Type(), len(items), len(items)))
		for i, item := range items {
			fill(item, to.Index(i))
		}
	case reflect.Struct:
		fillStruct(v, to)
	default:
		panic("bind: unsupported type " + to.Type().String())
	}
}

func fillStruct(v yamldoc.Value, to reflect.Value) {
	keys := make([]string, to.NumField())
	for i := range keys {
		tag := to.Type().Field(i).Tag
		keys[i], _, _ = strings.Cut(tag.Get("json"), ",")
		if tag.Get("bind") == "shorthand" && v.Kind() == jsontree.String {
			to.Field(i).SetString(v.Text())
			return
		}
	}
	if v.Only(keys...).Kind() != jsontree.Object {
		return
	}
	for i, key := range keys {
		fill(v.Get(key), to.Field(i))
	}
}
