package listen

import "syscall"

type socketHandle = syscall.Handle
