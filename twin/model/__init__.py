"""The model of the hospital: demand, stays, routes, beds and staff rules."""
