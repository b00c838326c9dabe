package inmem

import "github.com/steward/steward/permission"

func (d *db) permissionStores() permission.Stores { return permission.Stores{} }
