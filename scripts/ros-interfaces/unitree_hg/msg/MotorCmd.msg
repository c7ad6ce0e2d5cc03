uint8 mode
float32 q
float32 dq
float32 tau
float32 kp
float32 kd
uint32 reserve
