"""What each instruction computes, after the "Instructions" chapter of AMD's CDNA3 and CDNA4 guides."""
