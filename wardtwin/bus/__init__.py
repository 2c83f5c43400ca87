"""MQTT: the embedded broker, and the sequencer's and the consumers' ends of the bus."""
