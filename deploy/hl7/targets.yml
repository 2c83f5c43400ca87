- targets: ["hl7:8000"]
  labels: {service: hl7}
