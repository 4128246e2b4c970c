package wire

import "encoding/binary"

// ProtocolHeader is what a client sends first, and what a server answers to
// anything else before it hangs up.
const ProtocolHeader = "AMQP\x00\x00\x09\x01"

// Frame types.
const (
	FrameMethod    byte = 1
	FrameHeader    byte = 2
	FrameBody      byte = 3
	FrameHeartbeat byte = 8
)

const (
	// FrameOverhead is how many bytes a frame adds to its payload.
	FrameOverhead = frameHeaderSize + 1
	// MinFrameMax is the smallest frame_max that peers may agree on.
	MinFrameMax = 4096

	frameHeaderSize = 7
	frameEnd        = 0xCE
)

// A Frame is the unit of a connection:
//
//	type 1 byte | channel 2 | payload size 4 | payload | 0xCE
type Frame struct {
	Type    byte
	Channel uint16
	Payload []byte
}

// AppendHeartbeat appends a heartbeat frame.
func AppendHeartbeat(dst []byte) []byte {
	return append(dst, FrameHeartbeat, 0, 0, 0, 0, 0, 0, frameEnd)
}

// putFrameHeader also clears the byte after the header, since one 8-byte store
// is quickest. That byte always exists: it is payload or the frame's end.
func putFrameHeader(b []byte, kind byte, channel uint16, size int) {
	binary.BigEndian.PutUint64(b, uint64(kind)<<56|uint64(channel)<<40|uint64(uint32(size))<<8)
}
