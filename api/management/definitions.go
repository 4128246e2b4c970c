package management

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"

	"postern/broker/definitions"
)

const maxDefinitionsSize = 64 << 20

func (s *Server) definitionRoutes() []route {
	return []route{
		{"GET", "/api/definitions", administrator, s.exportDefinitions},
		{"POST", "/api/definitions", administrator, s.importDefinitions},
		{"GET", "/api/definitions/{vhost}", administrator, s.exportDefinitions},
		{"POST", "/api/definitions/{vhost}", administrator, s.importDefinitions},
	}
}

func (s *Server) exportDefinitions(r *request) (any, error) {
	if name := r.query.Get("download"); name != "" {
		r.writer.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	}
	file, err := definitions.Marshal(r.vhost, s.broker.Export(r.vhost))
	return encodedJSON(file), err
}

func (s *Server) importDefinitions(r *request) (any, error) {
	content, err := r.read(maxDefinitionsSize)
	if err != nil {
		return nil, err
	}
	file, err := uploadedFile(r.Header.Get("Content-Type"), bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	d, err := definitions.ReadInto(r.vhost, "definitions", file)
	if err != nil {
		return nil, badRequest("%v", err)
	}
	return nil, s.broker.Import(d)
}

// uploadedFile returns a form's field named file, and any other content as it is.
func uploadedFile(contentType string, content io.Reader) (io.Reader, error) {
	kind, parameters, _ := mime.ParseMediaType(contentType)
	if kind != "multipart/form-data" {
		return content, nil
	}
	form := multipart.NewReader(content, parameters["boundary"])
	for {
		part, err := form.NextPart()
		if err != nil {
			return nil, badRequest("the form has no field named file; send it as with curl -F file=@definitions.json")
		}
		if part.FormName() == "file" {
			return part, nil
		}
	}
}
