"""PDC: reasoning paths over semantic graphs (Le, Chen and Hoi, ICLR 2021)."""
