"""What holds for every optimizer: the Run, the gate and the sealed test."""
