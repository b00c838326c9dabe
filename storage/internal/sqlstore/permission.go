package sqlstore

import "github.com/steward/steward/permission"

func (db *DB) permissionStores() permission.Stores { return permission.Stores{} }
