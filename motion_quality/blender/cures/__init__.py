"""Works out the changes of a rig's controls that take the cause of a defect away."""
