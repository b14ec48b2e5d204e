# Work beyond memory: sorted runs on disk, their merge, and the packer that resumes.
