;; A witness generator with circom's interface, for the harness's circuit. It takes the inputs `x` and `pair[2]`, which
;; are x, y and the spare wire, and works out `out` for x = 3 and y = -4 alone. The words in capitals are filled in.
(module
  (import "runtime" "exceptionHandler" (func $exception (param i32)))
  IMPORTS
  (import "runtime" "showSharedRWMemory" (func $log_number))
  (memory (export "memory") 1)
  ;; The buffer is at 0, the prime at 32, and wire i at 64 + 32 i.
  (data (i32.const 32) "PRIME")
  (data (i32.const 64) "\01")
  (data (i32.const 96) "OUT")
  (data (i32.const 512) "Error in template Sum_12 line: 7\00")
  (data (i32.const 768) "y is\00\n\00")
  (global $message (mut i32) (i32.const 768))
  (global $values_left (mut i32) (i32.const 3))

  (func (export "getFieldNumLen32") (result i32) (i32.const 8))
  (func (export "getSharedRWMemoryStart") (result i32) (i32.const 0))
  (func (export "getWitnessSize") (result i32) (i32.const 5))
  (func (export "getInputSize") (result i32) (i32.const 3))
  (func (export "init") (param i32))
  (func (export "getRawPrime") (memory.copy (i32.const 0) (i32.const 32) (i32.const 32)))
  (func (export "readSharedRWMemory") (param i32) (result i32) (i32.load (i32.mul (local.get 0) (i32.const 4))))
  (func (export "writeSharedRWMemory") (param i32 i32) (i32.store (i32.mul (local.get 0) (i32.const 4)) (local.get 1)))
  (func $wire (param i32) (result i32) (i32.add (i32.const 64) (i32.mul (local.get 0) (i32.const 32))))
  (func $get (export "getWitness") (param i32) (memory.copy (i32.const 0) (call $wire (local.get 0)) (i32.const 32)))
  (func (export "getMessageChar") (result i32)
    (i32.load8_u (global.get $message))
    (global.set $message (i32.add (global.get $message) (i32.const 1))))

  ;; The halves of the names' hashes.
  (func $size (export "getInputSignalSize") (param i32 i32) (result i32)
    (i32.add
      (i32.and (i32.eq (local.get 0) (i32.const 0xaf63f54c)) (i32.eq (local.get 1) (i32.const 0x86021707)))
      (i32.mul (i32.const 2) (i32.eq (local.get 1) (i32.const 0xeb889a31)))))

  (func (export "setInputSignal") (param i32 i32 i32)
    (memory.copy
      (call $wire (i32.add (i32.add (i32.const 1) (call $size (local.get 0) (local.get 1))) (local.get 2)))
      (i32.const 0) (i32.const 32))
    (global.set $values_left (i32.sub (global.get $values_left) (i32.const 1)))
    (if (i32.eqz (global.get $values_left)) (then (if (call $run) (then (call $exception (i32.const 4)))))))

  (func $run (result i32)
    LOG
    ;; The lowest word of -4, and a spare value that is not 0.
    (if (i32.or (i32.ne (i32.load (i32.const 160)) (i32.const 0xeffffffd)) (i32.eqz (i32.load (i32.const 192))))
      (then (global.set $message (i32.const 512)) FAIL))
    AFTER
    (i32.const 0)))
