package management

import (
	"cmp"
	"errors"

	"postern/broker"
	"postern/broker/auth"
)

func (s *Server) permissionRoutes() []route {
	return []route{
		{"GET", "/api/permissions", administrator, s.listPermissions},
		{"GET", "/api/vhosts/{vhost}/permissions", administrator, s.listPermissions},
		{"GET", "/api/users/{user}/permissions", administrator, s.listPermissions},
		{"GET", "/api/permissions/{vhost}/{user}", administrator, s.getPermission},
		{"PUT", "/api/permissions/{vhost}/{user}", administrator, s.putPermission},
		{"DELETE", "/api/permissions/{vhost}/{user}", administrator, s.deletePermission},

		{"GET", "/api/topic-permissions", administrator, s.listTopicPermissions},
		{"GET", "/api/vhosts/{vhost}/topic-permissions", administrator, s.listTopicPermissions},
		{"GET", "/api/users/{user}/topic-permissions", administrator, s.listTopicPermissions},
		{"GET", "/api/topic-permissions/{vhost}/{user}", administrator, s.getTopicPermissions},
		{"PUT", "/api/topic-permissions/{vhost}/{user}", administrator, s.putTopicPermission},
		{"DELETE", "/api/topic-permissions/{vhost}/{user}", administrator, s.deleteTopicPermissions},
		{"DELETE", "/api/topic-permissions/{vhost}/{user}/{exchange}", administrator, s.deleteTopicPermissions},
	}
}

var errNoGrantee = badRequest("vhost_or_user_not_found")

// names reports whether the path's user and vhost, where it has them, are these.
func (r *request) names(user, vhost string) bool {
	return cmp.Or(r.param("user"), user) == user && cmp.Or(r.vhost, vhost) == vhost
}

// checkUser refuses a path that names a user who does not exist.
func (r *request) checkUser() (err error) {
	if r.param("user") != "" {
		_, err = r.user()
	}
	return err
}

func (r *request) permissions() []auth.Permission {
	return keep(r.server.broker.Permissions(), func(p auth.Permission) bool { return r.names(p.User, p.VHost) })
}

func (r *request) topicPermissions() []auth.TopicPermission {
	return keep(r.server.broker.TopicPermissions(), func(p auth.TopicPermission) bool {
		return r.names(p.User, p.VHost) && cmp.Or(r.param("exchange"), p.Exchange) == p.Exchange
	})
}

func describePermission(p auth.Permission) object {
	return object{{"user", p.User}, {"vhost", p.VHost}, {"configure", p.Configure}, {"write", p.Write}, {"read", p.Read}}
}

func describeTopicPermission(p auth.TopicPermission) object {
	return object{{"user", p.User}, {"vhost", p.VHost}, {"exchange", p.Exchange}, {"write", p.Write}, {"read", p.Read}}
}

func (s *Server) listPermissions(r *request) (any, error) {
	if err := r.checkUser(); err != nil {
		return nil, err
	}
	return listAll(r, r.permissions(), describePermission)
}

func (s *Server) listTopicPermissions(r *request) (any, error) {
	if err := r.checkUser(); err != nil {
		return nil, err
	}
	return listAll(r, r.topicPermissions(), describeTopicPermission)
}

func (s *Server) getPermission(r *request) (any, error) {
	for _, p := range r.permissions() {
		return describePermission(p), nil
	}
	return nil, errNotFound
}

func (s *Server) getTopicPermissions(r *request) (any, error) {
	if found := r.topicPermissions(); len(found) > 0 {
		return listAll(r, found, describeTopicPermission)
	}
	return nil, errNotFound
}

type grant struct{ Exchange, Configure, Write, Read *string }

func granted(existed bool, err error) (any, error) {
	if errors.Is(err, auth.ErrUnknownUser) || errors.Is(err, broker.ErrNoVHost) {
		return nil, errNoGrantee
	}
	return stored(existed, err)
}

func (s *Server) putPermission(r *request) (any, error) {
	var g grant
	if err := r.decode(&g); err != nil {
		return nil, err
	}
	if err := required(object{{"configure", g.Configure}, {"write", g.Write}, {"read", g.Read}}); err != nil {
		return nil, err
	}
	p := auth.Permission{User: r.param("user"), VHost: r.vhost, Configure: *g.Configure, Write: *g.Write, Read: *g.Read}
	return granted(s.broker.Access(p.User, p.VHost).Exists(), s.broker.PutPermission(p))
}

func (s *Server) putTopicPermission(r *request) (any, error) {
	var g grant
	if err := r.decode(&g); err != nil {
		return nil, err
	}
	if err := required(object{{"exchange", g.Exchange}, {"write", g.Write}, {"read", g.Read}}); err != nil {
		return nil, err
	}
	existed := len(r.topicPermissions()) > 0
	p := auth.TopicPermission{User: r.param("user"), VHost: r.vhost, Exchange: *g.Exchange, Write: *g.Write, Read: *g.Read}
	return granted(existed, s.broker.PutTopicPermission(p))
}

func (s *Server) deletePermission(r *request) (any, error) {
	return nil, deleted(s.broker.DeletePermission(r.param("user"), r.vhost))
}

func (s *Server) deleteTopicPermissions(r *request) (any, error) {
	found := r.topicPermissions()
	if len(found) == 0 {
		return nil, errNotFound
	}
	for _, p := range found {
		if err := s.broker.DeleteTopicPermission(p.User, p.VHost, p.Exchange); err != nil {
			return nil, deleted(err)
		}
	}
	return nil, nil
}
