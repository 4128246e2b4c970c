package management

import (
	"cmp"
	"errors"

	"postern/broker/auth"
)

func (s *Server) userRoutes() []route {
	return []route{
		{"GET", "/api/users", administrator, s.listUsers},
		{"GET", "/api/users/without-permissions", administrator, s.listUsersWithoutPermissions},
		{"POST", "/api/users/bulk-delete", administrator, s.deleteUsers},
		{"GET", "/api/users/{user}", administrator, s.getUser},
		{"PUT", "/api/users/{user}", administrator, s.putUser},
		{"DELETE", "/api/users/{user}", administrator, func(r *request) (any, error) { return nil, deleted(s.deleteUser(r.param("user"))) }},
	}
}

// user returns the user whom the path names.
func (r *request) user() (auth.User, error) {
	user, exists := r.server.broker.User(r.param("user"))
	if !exists {
		return user, errNotFound
	}
	return user, nil
}

func describeUser(u auth.User) object {
	return object{
		{"name", u.Name}, {"password_hash", u.PasswordHash}, {"hashing_algorithm", u.HashingAlgorithm}, {"tags", u.Tags},
		{"limits", describeLimits(u.Limits)},
	}
}

func (s *Server) listUsers(r *request) (any, error) {
	return listAll(r, s.broker.Users(), describeUser)
}

func (s *Server) listUsersWithoutPermissions(r *request) (any, error) {
	permitted := map[string]bool{}
	for _, p := range s.broker.Permissions() {
		permitted[p.User] = true
	}
	return listAll(r, keep(s.broker.Users(), func(u auth.User) bool { return !permitted[u.Name] }), describeUser)
}

func (s *Server) getUser(r *request) (any, error) {
	user, err := r.user()
	return describeUser(user), err
}

// putUser follows RabbitMQ: with no password and no hash, the user has none.
func (s *Server) putUser(r *request) (any, error) {
	var body struct {
		Password         string     `json:"password"`
		PasswordHash     string     `json:"password_hash"`
		HashingAlgorithm string     `json:"hashing_algorithm"`
		Tags             *auth.Tags `json:"tags"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	switch {
	case body.Tags == nil:
		return nil, badRequest(`tags_not_present: add "tags", which may be empty`)
	case body.Password != "" && body.PasswordHash != "":
		return nil, badRequest("both_password_and_password_hash_are_provided: send one of them")
	case body.Password != "":
		body.PasswordHash, body.HashingAlgorithm = auth.HashPassword(body.Password), auth.SHA256
	}
	var old auth.User
	var existed bool
	err := s.broker.UpdateUser(r.param("user"), func(user *auth.User, exists bool) error {
		old, existed = *user, exists
		user.PasswordHash, user.HashingAlgorithm, user.Tags = body.PasswordHash, cmp.Or(body.HashingAlgorithm, auth.SHA256), *body.Tags
		return nil
	})
	if err == nil && old.PasswordHash != body.PasswordHash {
		s.logins.sessions.endAllOf(old.Name)
	}
	return stored(existed, err)
}

func (s *Server) deleteUser(name string) error {
	defer s.logins.sessions.endAllOf(name)
	return s.broker.DeleteUser(name)
}

func (s *Server) deleteUsers(r *request) (any, error) {
	var body struct {
		Users []string `json:"users"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	for _, name := range body.Users {
		if err := s.deleteUser(name); err != nil && !errors.Is(err, auth.ErrUnknownUser) {
			return nil, err
		}
	}
	return nil, required(object{{"users", body.Users}})
}
