package management

import (
	"maps"
	"slices"

	"postern/broker"
	"postern/broker/auth"
)

func (s *Server) limitRoutes() []route {
	return []route{
		{"GET", "/api/vhost-limits", observer, s.listVHostLimits},
		{"GET", "/api/vhost-limits/{vhost}", observer, s.listVHostLimits},
		{"PUT", "/api/vhost-limits/{vhost}/{name}", administrator, putLimit(s.editVHostLimits)},
		{"DELETE", "/api/vhost-limits/{vhost}/{name}", administrator, deleteLimit(s.editVHostLimits)},
		{"GET", "/api/user-limits", manager, s.listUserLimits},
		{"GET", "/api/user-limits/{user}", manager, s.listUserLimits},
		{"PUT", "/api/user-limits/{user}/{name}", administrator, putLimit(s.editUserLimits)},
		{"DELETE", "/api/user-limits/{user}/{name}", administrator, deleteLimit(s.editUserLimits)},
	}
}

func describeLimits(limits map[string]int) (o object) {
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		o = append(o, member{name, limits[name]})
	}
	return o
}

func (s *Server) listVHostLimits(r *request) (any, error) {
	vhosts := inView(r, observer, s.broker.VHostSpecs(r.vhost), func(v broker.VHostSpec) string { return v.Name })
	return listAll(r, keep(vhosts, func(v broker.VHostSpec) bool { return len(v.Limits) > 0 }), func(v broker.VHostSpec) object {
		return object{{"vhost", v.Name}, {"value", describeLimits(v.Limits)}}
	})
}

// listUserLimits shows only an administrator those of others.
func (s *Server) listUserLimits(r *request) (any, error) {
	if name := r.param("user"); name != "" {
		if err := r.mayHandle(name, administrator); err != nil {
			return nil, err
		}
		if err := r.checkUser(); err != nil {
			return nil, err
		}
	}
	users := keep(s.broker.Users(), func(u auth.User) bool {
		return len(u.Limits) > 0 && r.names(u.Name, "") && r.mayHandle(u.Name, administrator) == nil
	})
	return listAll(r, users, func(u auth.User) object { return object{{"user", u.Name}, {"value", describeLimits(u.Limits)}} })
}

// A limitsEditor changes the limits of the vhost or the user that a path names.
type limitsEditor func(r *request, edit func(limits map[string]int)) error

func edited(limits map[string]int, edit func(map[string]int)) map[string]int {
	if limits == nil {
		limits = map[string]int{}
	}
	edit(limits)
	return limits
}

func (s *Server) editVHostLimits(r *request, edit func(map[string]int)) error {
	return s.broker.UpdateVHost(r.vhost, func(spec *broker.VHostSpec, exists bool) error {
		if !exists {
			return errNotFound
		}
		spec.Limits = edited(spec.Limits, edit)
		return nil
	})
}

func (s *Server) editUserLimits(r *request, edit func(map[string]int)) error {
	return s.broker.UpdateUser(r.param("user"), func(user *auth.User, exists bool) error {
		if !exists {
			return errNotFound
		}
		user.Limits = edited(user.Limits, edit)
		return nil
	})
}

func putLimit(editor limitsEditor) handler {
	return func(r *request) (any, error) {
		var body struct {
			Value *number `json:"value"`
		}
		if err := r.decode(&body); err != nil {
			return nil, err
		}
		if err := required(object{{"value", body.Value}}); err != nil {
			return nil, err
		}
		return nil, editor(r, func(limits map[string]int) { limits[r.param("name")] = int(*body.Value) })
	}
}

func deleteLimit(editor limitsEditor) handler {
	return func(r *request) (any, error) {
		return nil, editor(r, func(limits map[string]int) { delete(limits, r.param("name")) })
	}
}
